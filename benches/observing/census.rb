# frozen_string_literal: true

require "fiddle"
require "rockpool"
require_relative "../support"

# The heap is blocks of mixed sizes, a quarter of them freed again. The largest needs 11 GiB of memory.
module CensusBench
  MEBIBYTES = [10, 100, 1024, 10_240].freeze
  SIZES = [64, 256, 1000, 2500, 4096, 9000, 16_000].freeze
  WORKERS = [1, 2, 4, 16, 64].freeze
  # Two runs of the same code differ by this much.
  NOISE = 1.05

  class << self
    def rows
      random = Random.new(1)
      MEBIBYTES.map do |mebibytes|
        grow(random) while GC.stat_heap(:malloc, :live_bytes) < mebibytes << 20
        row(mebibytes)
      end
    end

    private

    def grow(random)
      blocks = Array.new(400) { Fiddle.malloc(SIZES.sample(random:)) }
      blocks.sample(100, random:).each { Fiddle.free(_1) }
    end

    def row(mebibytes)
      candidates = WORKERS.to_h { ["#{_1} allowed", _1] }
      samples = Bench.interleave(candidates, rounds: Bench.count("ROUNDS", 21)) do |workers|
        GC.start(full_mark: false)
        Bench.seconds { Rockpool.census(workers:).pools } * 1000
      end
      census = Rockpool.census
      warn "#{mebibytes} MiB: #{census.workers} used, #{census.phases.transform_values { _1.round(3) }}"
      Bench::Row.new(id: "census/#{mebibytes}", title: "Census of #{mebibytes} MiB", unit: "ms", samples:,
                     subject: "64 allowed",
                     targets: [Bench::Target.ratio(mebibytes == MEBIBYTES.last ? 0.625 : NOISE, of: "1 allowed")])
    end
  end
end

Bench.report("census", CensusBench.rows)
