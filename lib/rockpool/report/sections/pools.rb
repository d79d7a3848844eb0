# frozen_string_literal: true

module Rockpool
  module Report
    # The pools that hold the most.
    class Pools < Section
      TITLE = "Pools"
      COLUMNS = { "Pool" => "name", "Live and free" => "picture wide", "Resident" => "number", "Live" => "number",
                  "Full" => "number", "Live slots" => "number", "Pages" => "number" }.freeze

      private

      def lead
        return "No pool holds any memory. #{ALLOCATOR_ADVICE}" if snapshot.pools.empty?

        "A pool serves blocks of one size, which ends its name. These are the sums over all processes."
      end

      def body
        pools = snapshot.pools
        largest = pools.values.flat_map { |pool| pool.values_at("resident_bytes", "live_bytes") }.compact.max
        table(COLUMNS, pools.map { |name, pool| row(name, pool, largest) }) if largest
      end

      def row(name, pool, largest)
        resident, live = pool.values_at("resident_bytes", "live_bytes")
        [name, bar([[:live_malloc, live, "Live"], [:free_in_pools, resident - live, "Free"]], largest),
         *Figures.of_pool(pool)]
      end
    end
  end
end
