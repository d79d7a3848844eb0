# frozen_string_literal: true

module Rockpool
  class Snapshot
    # One living process, as it last described itself. Its counters start when it began to publish.
    class Worker
      attr_reader :folder, :pid, :role, :started_at, :sampled_at, :gauges, :counters

      def initialize(folder, sample)
        @folder = folder
        @pid, @role, @started_at, @sampled_at, @gauges, @counters =
          sample.values_at(:pid, :role, :started_at, :sampled_at, :gauges, :counters)
      end

      # Seconds since the sample.
      def age = Time.now.to_f - sampled_at

      def breakdown = @breakdown ||= Breakdown.of(gauges)

      # Pairs of a time and gauges, ending with the sample.
      def history
        @history ||= [*Publishing::History.read(folder).select { |time, _| time < sampled_at }, [sampled_at, gauges]]
      end

      def to_h = { pid:, role:, started_at:, sampled_at:, **gauges.transform_keys(&:to_sym), breakdown:, counters: }
    end
  end
end
