# frozen_string_literal: true

module Bench
  # A limit on a row's subject: on its ratio to the candidate named by +of+ ("best" is the best of
  # the others), or on its own figure when +of+ is nil. It is an upper limit, except in a row
  # where higher is better.
  Target = Struct.new(:limit, :of, keyword_init: true) do
    def self.ratio(limit, of: "best") = new(limit:, of: of.to_s)

    def self.value(limit) = new(limit:)

    # The figure that the limit applies to; nil if a candidate that it needs did not run.
    def measured(row) = of ? row.ratio(of) : row.medians[row.subject]

    # True, false, or nil if it cannot be judged.
    def met?(row)
      value = measured(row)
      value && (row.higher_is_better ? value >= limit : value <= limit)
    end

    def describe(row)
      "#{row.higher_is_better ? "≥" : "≤"} #{limit}#{of ? "x #{of}" : " #{row.unit}".sub(/\A x\b/, "x")}"
    end

    def verdict(row)
      return "not judged" unless (value = measured(row))

      "#{met?(row) ? "met" : "MISSED"} (#{of ? format("%.3fx", value) : Bench.figure(value)})"
    end
  end
end
