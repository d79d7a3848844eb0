# frozen_string_literal: true

module Rockpool
  module Publishing
    # A process's memory over its whole life, in a file of bounded size: each time that it fills, every other
    # point goes and later ones are twice as far apart. A line is a time, then KiB for each gauge.
    class History
      FILE = "history"
      GAUGES = %w[resident_bytes proportional_bytes object_heap_bytes pool_live_bytes pool_free_bytes
                  unreturned_bytes file_bytes stack_bytes].freeze
      MAX_POINTS = 240
      # A timer's ticks are not exactly one interval apart.
      EARLY = 0.9
      ABSENT = "-"

      # Pairs of a time and gauges. A line that is still being written is left out.
      def self.read(folder)
        File.readlines(File.join(folder, FILE)).filter_map do |line|
          time, *values = line.split
          next unless line.end_with?("\n") && values.size == GAUGES.size

          [time.to_f, GAUGES.zip(values.map { _1.to_i << 10 unless _1 == ABSENT }).to_h.compact]
        end
      rescue Errno::ENOENT
        []
      end

      def initialize(folder)
        @path = File.join(folder, FILE)
        @spacing = Rockpool.config.publishing_interval
        @points = @last_line_at = 0
        @period_start = 0.0
      end

      # Within one period the latest point wins, because it is the one that holds if the process now falls idle.
      def add(gauges, time = Time.now.to_f)
        start_period(time) if @points < 2 || (time - @period_start).abs >= @spacing * EARLY
        values = gauges.values_at(*GAUGES).map { |bytes| bytes ? bytes >> 10 : ABSENT }
        File.open(@path, "a", 0o600) do |file|
          file.truncate(@last_line_at)
          file.write("#{time.round(2)} #{values.join(" ")}\n")
        end
      end

      private

      def start_period(time)
        thin if @points >= MAX_POINTS
        @points += 1
        @period_start = time
        @last_line_at = File.size?(@path) || 0
      end

      def thin
        first, *others = File.readlines(@path)
        kept = [first, *others.each_slice(2).map(&:last)]
        Publishing.replace(@path, kept.join)
        @points = kept.size
        @spacing *= 2
      end
    end
  end
end
