# frozen_string_literal: true

module Bench
  class JobsSuite < Suite
    TITLE = "Big jobs in turn across 12 threads"
    ROUNDS = 1
    CASES = { "held" => "Big jobs: still held after 4 idle seconds" }.freeze

    private

    def measure(name)
      samples = ruby("jobs")
      [row(name, CASES[name], "MiB", Bench.pluck(samples, :held), targets: [Target.ratio(0.5)]),
       row("peak", "Big jobs: peak RSS", "MiB", Bench.pluck(samples, :peak)),
       row("time", "Big jobs: time", "s", Bench.pluck(samples, :seconds))]
    end
  end
end
