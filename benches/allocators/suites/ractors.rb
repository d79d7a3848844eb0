# frozen_string_literal: true

module Bench
  class RactorsSuite < Suite
    TITLE = "Ractors"
    ROUNDS = 3
    CASES = { "throughput" => [1, 2, 8] }.freeze

    private

    def measure(name)
      rows = CASES[name].map do |count|
        row(count, "Strings made, Ractors: #{count}", "thousands/s", Bench.pluck(ruby("ractors", count), :rate),
            higher_is_better: true, details: { ruby: RUBY_VERSION })
      end
      rows << scaling("scaling", "Lowest throughput on more Ractors", "x one Ractor", rows)
    end
  end
end
