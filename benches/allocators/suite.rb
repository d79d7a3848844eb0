# frozen_string_literal: true

module Bench
  WORKLOADS = File.join(ROOT, "benches/workloads")

  # A group of rows. A subclass has TITLE, CASES (a hash by name), ROUNDS, and +measure(name)+, which
  # returns a case's rows. Its +summary(rows)+ is added when all of its cases ran.
  class Suite
    # Free memory needed for each byte of a heap, allowing for the most wasteful peer.
    HEADROOM = 1.4

    def self.id = name[/(\w+)Suite/, 1].downcase

    def self.case_ids = self::CASES.keys.map { |name| "#{id}/#{name}" }

    def initialize(allocators)
      @allocators = allocators
    end

    # Runs the cases whose ids start with one of the prefixes. Yields rows as they come, so that
    # an interrupted run keeps what it has.
    def run(prefixes, &)
      names = cases.select { |name| "#{self.class.id}/#{name}".start_with?(*prefixes) }
      start = Bench.now
      rows = names.flat_map { |name| measure(name).tap(&) }
      rows.concat(summary(rows).tap(&)) if names == cases
      puts "#{self.class::TITLE} (#{(Bench.now - start).round} s)", "", Table.new(rows), "" if rows.any?
      rows
    end

    private

    def cases = self.class::CASES.keys

    def summary(_rows) = []

    def interleave(&) = Bench.interleave(@allocators, rounds: Bench.count("ROUNDS", self.class::ROUNDS), &)

    def native(*arguments) = interleave { |allocator| allocator.measure(Native.program, *arguments) }

    def ruby(workload, *arguments)
      interleave { |allocator| allocator.measure(RbConfig.ruby, "#{WORKLOADS}/#{workload}.rb", *arguments) }
    end

    def row(id, title, unit, samples, **options)
      Row.new(id: "#{self.class.id}/#{id}", title:, unit:, samples:, **options)
    end

    def room_for?(mebibytes)
      needed = mebibytes * HEADROOM
      return true if KernelView.available >= needed

      warn "skipping #{self.class.id}: it needs #{needed.round} MiB of free memory"
      false
    end

    # Each candidate's lowest throughput in the later rows, over its throughput in the first.
    def scaling(id, title, unit, rows)
      alone, *others = rows.map { |row| row.medians.transform_values { row.higher_is_better ? _1 : 1 / _1 } }
      lowest = alone.to_h { |name, rate| [name, [others.map { |rates| rates[name] }.min / rate]] }
      row(id, title, unit, lowest, targets: [Target.value(1.0)], higher_is_better: true)
    end

    # Each candidate's geometric mean over the rows, of its ratio to the best peer on each.
    def means(rows)
      return {} unless rows.all?(&:best)

      @allocators.keys.to_h do |name|
        [name, [Bench.geometric_mean(rows.map { |row| row.medians[name] / row.medians[row.best] })]]
      end
    end
  end
end
