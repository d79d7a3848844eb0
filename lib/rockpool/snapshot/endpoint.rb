# frozen_string_literal: true

module Rockpool
  class Snapshot
    # What the requests to one action, or the jobs of one class, have cost. A histogram holds the calls whose figure
    # was known, and is nil if there were none.
    class Endpoint
      BYTES, OBJECTS, NANOSECONDS = Shared.bounds.map(&:freeze)
      SECONDS = NANOSECONDS.map { _1 / 1e9 }.freeze
      private_constant :BYTES, :OBJECTS, :NANOSECONDS, :SECONDS

      WEIGHTS = { "bytes" => -> { _1.malloc_bytes&.sum }, "objects" => -> { _1.objects&.sum },
                  "gc" => -> { _1.gc_seconds&.sum }, "calls" => -> { _1.calls } }.freeze

      attr_reader :kind, :name, :calls, :malloc_bytes, :objects, :gc_seconds

      def initialize(kind, name, row)
        @kind = kind
        @name = name
        @calls = row[:count]
        bytes, objects, gc = row[:histograms]
        @malloc_bytes = histogram(BYTES, bytes[:buckets], bytes[:sum])
        @objects = histogram(OBJECTS, objects[:buckets], objects[:sum])
        @gc_seconds = histogram(SECONDS, gc[:buckets], gc[:sum] / 1e9)
      end

      def to_h = { kind:, name:, calls:, **{ malloc_bytes:, objects:, gc_seconds: }.compact.transform_values(&:to_h) }

      private

      def histogram(bounds, buckets, sum) = (Histogram.new(bounds, buckets, sum) if buckets.any?(&:positive?))
    end
  end
end
