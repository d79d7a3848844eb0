# frozen_string_literal: true

module Rockpool
  class Snapshot
    # Divides a process's resident memory into parts that add up to it. A part that cannot be known is absent, and
    # its memory falls under +other+.
    module Breakdown
      TITLES = { object_heaps: "Object heaps", live_malloc: "Live malloc", free_in_pools: "Free in pools",
                 not_yet_returned: "Not yet returned", code_and_stacks: "Code and stacks", other: "Other" }.freeze

      # Surest first, and each part gets no more than those before it have left. The pools may count a large block as
      # resident before it has been touched.
      GAUGES = { code_and_stacks: %w[file_bytes stack_bytes], object_heaps: %w[object_heap_bytes],
                 free_in_pools: %w[pool_free_bytes], not_yet_returned: %w[unreturned_bytes],
                 live_malloc: %w[pool_live_bytes] }.freeze

      class << self
        def of(gauges)
          left = gauges.fetch("resident_bytes") { return {} }
          parts = GAUGES.transform_values do |names|
            bytes = gauges.values_at(*names).compact.reduce(:+)
            bytes&.clamp(..left)&.tap { |taken| left -= taken }
          end
          parts.compact.merge(other: left).slice(*TITLES.keys)
        end

        def sum(breakdowns) = {}.merge(*breakdowns) { |_, one, other| one + other }.slice(*TITLES.keys)
      end
    end
  end
end
