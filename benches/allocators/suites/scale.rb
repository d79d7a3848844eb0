# frozen_string_literal: true

module Bench
  class ScaleSuite < Suite
    TITLE = "From a 100 MiB heap to a 10 GiB one"
    ROUNDS = 1
    # MiB in the small heap and in the large one.
    CASES = { "10gib" => [100, 10_240] }.freeze
    FLAT = Target.value(1.25)
    FIGURES = {
      batch_ns: ["Allocate many, then free them", "ns", FLAT],
      # The program's own cache misses grow with the heap here, whichever the allocator.
      scattered_ns: ["Replace blocks all over the heap", "ns"],
      records_percent: ["Resident but not in a block", "%", FLAT]
    }.freeze

    private

    def measure(name)
      return [] unless room_for?(CASES[name].last)

      runs = CASES[name].map { |mebibytes| native("scale", mebibytes) }
      FIGURES.flat_map do |key, (title, unit, *targets)|
        small, large = runs.zip(["100 MiB", "10 GiB"]).map do |samples, size|
          row("#{key}/#{size.delete(" ").downcase}", "#{title}, #{size}", unit, Bench.pluck(samples, key))
        end
        growth = small.medians.to_h { |allocator, figure| [allocator, [large.medians[allocator] / figure]] }
        [small, large, row("#{key}/growth", "#{title}, growth", "x", growth, targets:)]
      end
    end
  end
end
