# frozen_string_literal: true

module Rockpool
  class Snapshot
    # What the requests to one action, or the jobs of one class, have cost. A histogram holds the calls whose figure
    # was known, and is nil if there were none.
    class Endpoint
      BYTES, OBJECTS, NANOSECONDS = Shared.bounds.map(&:freeze)
      SECONDS = NANOSECONDS.map { _1 / 1e9 }.freeze
      OTHER = "(other)"
      private_constant :BYTES, :OBJECTS, :NANOSECONDS, :SECONDS, :OTHER

      WEIGHTS = { "bytes" => -> { _1.malloc_bytes&.sum }, "objects" => -> { _1.objects&.sum },
                  "gc" => -> { _1.gc_seconds&.sum }, "calls" => -> { _1.calls },
                  "retained" => -> { _1.retained_bytes } }.freeze

      # +retained+ has bytes by name, or is nil if no process has a heap profile. The profile knows names but not
      # kinds, so a job that shares its name with an action leaves all to that one.
      def self.all(rows, retained)
        unclaimed = retained&.transform_values { _1["bytes"] }
        rows.map do |kind, name, row|
          known = unclaimed && ![Publishing::UNNAMED, OTHER].include?(name)
          new(kind.to_s, name, row, known ? unclaimed.delete(name) || 0 : nil)
        end
      end

      attr_reader :kind, :name, :calls, :malloc_bytes, :objects, :gc_seconds

      # An estimate of what its calls allocated that is still live after a collection, or nil.
      attr_reader :retained_bytes

      def initialize(kind, name, row, retained_bytes = nil)
        @retained_bytes = retained_bytes
        @kind = kind
        @name = name
        @calls = row[:count]
        bytes, objects, gc = row[:histograms]
        @malloc_bytes = histogram(BYTES, bytes[:buckets], bytes[:sum])
        @objects = histogram(OBJECTS, objects[:buckets], objects[:sum])
        @gc_seconds = histogram(SECONDS, gc[:buckets], gc[:sum] / 1e9)
      end

      def to_h
        histograms = { malloc_bytes:, objects:, gc_seconds: }.compact.transform_values(&:to_h)
        { kind:, name:, calls:, retained_bytes:, **histograms }.compact
      end

      private

      def histogram(bounds, buckets, sum) = (Histogram.new(bounds, buckets, sum) if buckets.any?(&:positive?))
    end
  end
end
