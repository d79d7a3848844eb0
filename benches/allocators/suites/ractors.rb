# frozen_string_literal: true

module Bench
  class RactorsSuite < Suite
    TITLE = "Ractors"
    ROUNDS = 3
    CASES = { "throughput" => [1, 2, 8] }.freeze

    private

    def measure(name)
      runs = CASES[name].to_h { |count| [count, interleave { |allocator| run_ractors(allocator, count) }] }
      rates = runs.map do |count, samples|
        row(count, "Strings made, Ractors: #{count}", "thousands/s", Bench.pluck(samples, :rate),
            higher_is_better: true, details: { ruby: RUBY_VERSION })
      end
      waits = runs.map do |count, samples|
        row("#{count}/waits", "Lock waits, Ractors: #{count}", "count", Bench.pluck(samples, :lock_waits))
      end
      [*rates, scaling("scaling", "Lowest throughput on more Ractors", "x one Ractor", rates),
       *waits.reject { |row| row.samples.empty? }]
    end

    # This checkout's extension can read only this checkout's library.
    def run_ractors(allocator, count)
      stats = ("stats" if allocator.rockpool? && !ENV.key?("LIBRARY"))
      allocator.measure(RbConfig.ruby, "#{WORKLOADS}/ractors.rb", count, *stats)
    end
  end
end
