# frozen_string_literal: true

module Rockpool
  module Publishing
    # The figures that Ruby knows. The extension adds the kernel's and the pools'.
    #
    # A figure added here reaches Snapshot under its name; Metrics::Families gives it a metric.
    module Sample
      PAGE_BYTES = GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE]
      HEAP_KEYS = %i[heap_eden_pages heap_live_slots heap_free_slots].freeze

      class << self
        def take(role)
          gc = GC.stat
          { role:, gauges: gauges(gc).compact, counters: counters(gc).compact, tables: }
        end

        private

        def gauges(stat)
          pages = stat[:heap_allocated_pages]
          { object_heap_bytes: pages && PAGE_BYTES && (pages * PAGE_BYTES), live_objects: stat[:heap_live_slots] }
        end

        def counters(stat)
          { gc_nanoseconds: GC.total_time, minor_gcs: stat[:minor_gc_count], major_gcs: stat[:major_gc_count],
            objects: stat[:total_allocated_objects], idle_reclaims: Rockpool.reclaims[:count] }
        end

        def tables
          retained = Profiling.retained&.transform_values { |bytes| { bytes: } }
          { object_heaps:, retained: }.compact
        end

        # Ruby's versions differ in how they name a heap's slots.
        def object_heaps
          GC.stat_heap.values.to_h do |heap|
            slots = heap[:heap_eden_slots] || heap[:heap_available_slots]
            [heap[:slot_size].to_s, { **heap.slice(*HEAP_KEYS), slots: }.compact]
          end
        end
      end
    end
  end
end
