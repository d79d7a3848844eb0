# frozen_string_literal: true

module Bench
  class ForkSuite < Suite
    TITLE = "A forked child churning over a parent heap with holes"
    ROUNDS = 1
    CASES = { "young" => "Forked child", "lasting" => "Forked child with lasting strings" }.freeze

    private

    def measure(name)
      holes, solid = [[name, "holes"], [name]].map { |arguments| Bench.pluck(ruby("fork", *arguments), :private) }
      [row(name, "#{CASES[name]}: memory made private", "MiB", holes, targets: [Target.ratio(0.6)]),
       row("#{name}/solid", "#{CASES[name]}: the same without holes", "MiB", solid)]
    end
  end
end
