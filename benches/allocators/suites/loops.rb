# frozen_string_literal: true

module Bench
  class LoopsSuite < Suite
    TITLE = "Native loops"
    ROUNDS = 3
    KIB = 1024
    MIB = KIB * KIB
    # For each kind of loop, its title and the numbers that it runs with.
    KINDS = {
      "pair" => ["Allocate and free at once, %s", [64]],
      "batch" => ["Allocate many, then free them, %s",
                  [8, 64, 512, 4 * KIB, 32 * KIB, 256 * KIB, 2 * MIB, 64 * MIB]],
      "calloc" => ["calloc, %s", [64, 4 * KIB, MIB]],
      "aligned" => ["Aligned to its size, %s", [64, 4 * KIB]],
      "append" => ["realloc by 16 B up to %s", [16 * KIB]],
      "grow" => ["realloc by half up to %s", [64 * KIB, 64 * MIB]],
      "mixed" => ["Random replacement among %s blocks", [100_000]],
      "threads" => ["Own blocks, threads: %s", [1, 2, 8, 64]],
      "ring" => ["Blocks freed by the next thread, threads: %s", [1, 2, 8, 64]],
      "producers" => ["One consumer, producers: %s", [1, 8]]
    }.freeze
    COUNTED = %w[mixed threads ring producers].freeze
    CASES = KINDS.flat_map { |kind, (_, numbers)| numbers.map { |number| ["#{kind}/#{number}", [kind, number]] } }
                 .to_h.freeze

    private

    def measure(name)
      kind, number = CASES[name]
      samples = native("loop", kind, number, Bench.count("MILLISECONDS", 100))
      title = format(KINDS[kind].first, COUNTED.include?(kind) ? number : bytes(number))
      [row(name, title, "ns", Bench.pluck(samples, :ns), targets: [Target.ratio(1.5)])]
    end

    def summary(rows)
      [row("mean", "Native loops: time, geometric mean", "x each best", means(rows), targets: [Target.ratio(1.0)]),
       thread_scaling(rows, "threads", "Own blocks"), thread_scaling(rows, "ring", "Blocks freed by the next thread")]
    end

    def thread_scaling(rows, kind, title)
      scaling("#{kind}-scaling", "#{title}: lowest throughput on more threads", "x one thread",
              rows.select { |row| row.id.start_with?("loops/#{kind}/") })
    end

    def bytes(size)
      unit, name = { MIB => "MiB", KIB => "KiB", 1 => "B" }.find { |least, _| size >= least }
      "#{size / unit} #{name}"
    end
  end
end
