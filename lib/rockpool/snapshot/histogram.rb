# frozen_string_literal: true

module Rockpool
  class Snapshot
    # +buckets+ are not cumulative, and there is one more than there are +bounds+.
    class Histogram
      attr_reader :bounds, :buckets, :sum

      def initialize(bounds, buckets, sum)
        @bounds = bounds
        @buckets = buckets
        @sum = sum
      end

      def count = buckets.sum

      def mean = sum.fdiv(count)

      def to_h = { count:, sum:, bounds:, buckets: }
    end
  end
end
