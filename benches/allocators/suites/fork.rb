# frozen_string_literal: true

module Bench
  class ForkSuite < Suite
    TITLE = "A forked child churning over a parent heap with holes"
    ROUNDS = 1
    CASES = { "private" => "Forked child: memory made private" }.freeze

    private

    def measure(name)
      [row(name, CASES[name], "MiB", Bench.pluck(ruby("fork"), :private),
           targets: [Target.ratio(0.6)])]
    end
  end
end
