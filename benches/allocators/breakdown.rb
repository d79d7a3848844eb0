# frozen_string_literal: true

module Bench
  # Where the resident memory of a server on Rockpool is, from what each of its processes reports.
  class Breakdown
    MIB = 1024.0 * 1024
    POOLS_SHOWN = 15

    # Takes { heading => parts }.
    def self.table(columns)
      lines = columns.values.first.keys.map { |name| [name, *columns.values.map { format("%.1f", _1[name]) }] }
      Table.layout([["Part", *columns.keys.map { |heading| "#{heading}, MiB" }], *lines])
    end

    # +memory+ is the kernel's figures, summed over the same processes.
    def initialize(reports, memory)
      @reports = reports
      @memory = memory
    end

    # MiB by name. The parts add up to the last; pages that processes share are counted in each
    # one's parts, and taken off again on a line of their own.
    def parts
      known = { **pool_parts, "Rockpool's records" => total { |report| report.dig(:stats, :record_bytes) },
                              "Ruby's object pages" => total { |report| report[:ruby_heap_bytes] } }
      known.merge("Other anonymous memory (stacks, libraries' data)" => @memory["Anonymous"] - known.values.sum,
                  "Files and code" => @memory["Pss"] - @memory["Pss_Anon"],
                  "Shared between processes" => @memory["Pss_Anon"] - @memory["Anonymous"], "PSS" => @memory["Pss"])
    end

    def to_s = self.class.table("rockpool" => parts)

    # The pools with the most resident memory that is not live.
    def largest_pools
      lines = pool_names.map { |name| [name, pool(name, :live_bytes), pool(name, :resident_bytes)] }
                        .max_by(POOLS_SHOWN) { |_, live, resident| resident - live }
      lines.map! { |name, live, resident| [name.to_s, *[live, resident, resident - live].map { format("%.2f", _1) }] }
      Table.layout([["Pool", "Live MiB", "Resident MiB", "Not live"], *lines])
    end

    private

    def pool_parts
      live = pool_names.sum { |name| pool(name, :live_bytes) }
      large = pool(:malloc_large, :live_bytes)
      cached, unreturned = %i[cached_bytes unreturned_bytes].map { |key| total { |report| report.dig(:stats, key) } }
      resident = total { |report| report[:kernel_resident_bytes] }
      { "Live slots, rounding included" => live - large, "Live large blocks" => large,
        "Free slots in thread caches" => cached, "Empty pages not yet returned" => unreturned,
        "Other free slots, less live memory never touched" => resident - live - cached - unreturned }
    end

    def pool_names = @reports.flat_map { |report| report[:pools].keys }.uniq.grep(/\Amalloc_/)

    def pool(name, key) = total { |report| report.dig(:pools, name, key) || 0 }

    def total(&) = @reports.sum(&) / MIB
  end
end
