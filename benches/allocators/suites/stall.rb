# frozen_string_literal: true

module Bench
  class StallSuite < Suite
    TITLE = "Allocation while memory goes back to the OS"
    ROUNDS = 3
    # MiB to return.
    CASES = { "4gib" => 4096 }.freeze
    FIGURES = {
      control_p9999_us: ["Nothing to return: p99.99", "µs"], p9999_us: ["Returning 4 GiB: p99.99", "µs"],
      control_max_us: ["Nothing to return: slowest", "µs"], max_us: ["Returning 4 GiB: slowest", "µs"],
      seconds: ["Returning 4 GiB: time from the first free", "s"]
    }.freeze

    private

    def measure(name)
      return [] unless room_for?(CASES[name])

      samples = native("stall", CASES[name])
      ratios = samples.transform_values { |runs| runs.map { |run| run[:p9999_us] / run[:control_p9999_us] } }
      [row("ratio", "p99.99 while returning 4 GiB", "x control", ratios, targets: [Target.value(2.0)]),
       *FIGURES.map { |key, (title, unit)| row(key, title, unit, Bench.pluck(samples, key)) },
       row("returned", "Returned", "MiB", Bench.pluck(samples, :returned_mib),
           higher_is_better: true, targets: [Target.value(CASES[name] * 9 / 10)])]
    end
  end
end
