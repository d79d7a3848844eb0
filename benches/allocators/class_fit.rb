# frozen_string_literal: true

module Bench
  # Fits more size classes to some traces, and judges what they save on others.
  # A trace is a Hash of the blocks that are live at its peak: size => count.
  class ClassFit
    ADDED = [1, 4, 16].freeze
    STEP = 16
    POOLS = 'require "rockpool"; puts GC.stat_heap(:all).filter_map { _2[:slot_size] if Symbol === _1 }'

    def self.report
      sizes = Bench.run(*Allocator::ROCKPOOL_COMMAND, "exec", RbConfig.ruby, "-I#{ROOT}/lib", "-e", POOLS)
      traces = Traces.names.to_h { |name| [name, Traces.peak(name)] }
      new(sizes.lines.map { Integer(_1) }).table(traces.slice(*Traces::FITTING), traces.slice(*Traces::JUDGING))
    end

    def initialize(classes)
      @classes = classes.sort
    end

    # The sizes that save most, best first. Each trace has an equal say, however big it is.
    def additions(traces, count)
      candidates = traces.flat_map(&:keys).map { round_up(_1) }.uniq.select { _1 < @classes.last } - @classes
      [count, candidates.size].min.times.each_with_object([]) do |_, added|
        added << (candidates - added).min_by { |size| traces.sum { rounding(_1, [*added, size]) } }
      end
    end

    # Bytes lost to rounding, as a share of those asked for. Blocks too big for a pool are left out.
    def rounding(trace, added = [])
      classes = (@classes + added).sort
      pooled = trace.select { |size, _| size <= classes.last }
      lost = pooled.sum { |size, count| (classes.bsearch { _1 >= size } - size) * count }
      lost.fdiv(pooled.sum { |size, count| size * count })
    end

    def table(fitting, judging)
      added = additions(fitting.values, ADDED.last)
      choices = [[], *ADDED.map { added.first(_1) }, STEP.step(@classes.last, STEP).to_a]
      lines = { "fitting" => fitting, "judging" => judging }.flat_map do |use, traces|
        traces.map { |name, trace| ["#{name} (#{use})", *choices.map { format("%.2f%%", 100 * rounding(trace, _1)) }] }
      end
      heading = ["Trace", "Today's #{@classes.size}", *ADDED.map { "#{_1} more" }, "Every #{STEP} bytes"]
      "#{Table.layout([heading, *lines])}\nAdded, best first: #{added.join(", ")}.\n"
    end

    private

    def round_up(size) = [(size + STEP - 1) / STEP, 1].max * STEP
  end
end
