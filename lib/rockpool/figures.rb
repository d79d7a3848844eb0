# frozen_string_literal: true

module Rockpool
  # Numbers as `rockpool top` and the report show them. What is not known is a dash.
  module Figures
    UNKNOWN = "-"
    MULTIPLES = { "T" => 1e12, "G" => 1e9, "M" => 1e6, "k" => 1e3 }.freeze
    PERIODS = { "d" => 86_400, "h" => 3600, "min" => 60, "s" => 1 }.freeze

    class << self
      def bytes(count) = count ? Units.bytes(count.round) : UNKNOWN

      def count(number)
        return UNKNOWN unless number
        return number.round.to_s if number < 10_000

        suffix, size = MULTIPLES.find { |_, multiple| number >= multiple }
        "#{(number / size).round(1)}#{suffix}"
      end

      def duration(seconds)
        return UNKNOWN unless seconds

        unit, size = PERIODS.find { |_, period| seconds >= period }
        unit ? "#{seconds.fdiv(size).round(1)} #{unit}" : "#{(seconds * 1000.0).round(1)} ms"
      end

      def percent(part, whole) = part && whole&.positive? ? "#{(100.0 * part / whole).round}%" : UNKNOWN

      def quantity(number, noun, plural = "#{noun}s") = "#{count(number)} #{number == 1 ? noun : plural}"

      # Calls, retained bytes and malloc bytes in all, then the malloc bytes, objects and GC time of the mean call.
      def of_endpoint(endpoint)
        [count(endpoint.calls), bytes(endpoint.retained_bytes), bytes(endpoint.malloc_bytes&.sum),
         bytes(endpoint.malloc_bytes&.mean), count(endpoint.objects&.mean), duration(endpoint.gc_seconds&.mean)]
      end

      # Resident bytes, live bytes, fullness, live slots and pages.
      def of_pool(pool)
        resident, live, slots, pages = pool.values_at(*%w[resident_bytes live_bytes heap_live_slots heap_eden_pages])
        [bytes(resident), bytes(live), percent([live, resident].min, resident), count(slots), count(pages)]
      end
    end
  end
end
