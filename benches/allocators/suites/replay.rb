# frozen_string_literal: true

module Bench
  class ReplaySuite < Suite
    TITLE = "Replay of malloc traces"
    ROUNDS = 5
    CASES = { **Traces::FITTING.to_h { [_1, "fitting"] }, **Traces::JUDGING.to_h { [_1, "judging"] } }.freeze
    TARGETS = [Target.ratio(0.5, of: "glibc"), Target.ratio(1.0)].freeze

    private

    def measure(name)
      samples = native("replay", Traces.path(name))
      trace = samples.values.first.first.slice(:calls, :threads, :peak_asked_mib, :final_asked_mib)
      title = "#{name} (#{CASES[name]})"
      memory = %i[peak final].map do |moment|
        row("#{name}/#{moment}", "#{title}: #{moment} RSS for #{Bench.figure(trace[:"#{moment}_asked_mib"])} asked",
            "MiB", Bench.pluck(samples, :"#{moment}_mib"))
      end
      [row("#{name}/time", "#{title}: one call", "ns", Bench.pluck(samples, :ns), targets: TARGETS, details: trace),
       *memory]
    end

    def summary(rows)
      times, peaks = %w[/time /peak].map { |ending| means(rows.select { |row| row.id.end_with?(ending) }) }
      [row("mean", "Trace replay: time, geometric mean", "x each best", times, targets: TARGETS),
       row("mean-peak", "Trace replay: peak RSS, geometric mean", "x each best", peaks)]
    end
  end
end
