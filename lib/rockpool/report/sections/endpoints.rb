# frozen_string_literal: true

module Rockpool
  module Report
    # Which requests and jobs allocate the most.
    class Endpoints < Section
      TITLE = "Endpoints"
      COLUMNS = { "Endpoint" => "name", "Share" => "picture", "Calls" => "number", "Retained" => "number",
                  "Malloc" => "number", "Malloc a call" => "number", "Objects a call" => "number",
                  "GC a call" => "number", "Spread" => "spread" }.freeze

      private

      def lead
        return "No request or job has finished yet." if snapshot.endpoints.empty?

        "Requests and jobs by their share of all #{bytes? ? "bytes" : "objects"} allocated, whether or not those " \
          "were freed again. Retained bytes are still live after a collection, as estimated from samples. " \
          "The spread sorts calls from small to large. A dash is a figure that could not be known."
      end

      def body
        whole = snapshot.endpoints.sum { |endpoint| ranked(endpoint)&.sum || 0 }
        table(COLUMNS, snapshot.heaviest_endpoints.map { row(_1, whole) }) unless snapshot.endpoints.empty?
      end

      def bytes? = @bytes.nil? ? @bytes = snapshot.endpoints.any?(&:malloc_bytes) : @bytes

      def ranked(endpoint) = bytes? ? endpoint.malloc_bytes : endpoint.objects

      def row(endpoint, whole)
        [[endpoint.name, (badge("job") if endpoint.kind == "job")], share(ranked(endpoint), whole),
         *Figures.of_endpoint(endpoint), spread(ranked(endpoint))]
      end

      def share(histogram, whole)
        return unless histogram

        bar([[bytes? ? :live_malloc : :object_heaps, histogram.sum, Figures.percent(histogram.sum, whole)]], whole)
      end

      def spread(histogram)
        return unless histogram

        bounds = histogram.bounds.map { bytes? ? Figures.bytes(_1) : Figures.count(_1) }
        ranges = [*bounds.map { "up to #{_1}" }, "over #{bounds.last}"]
        histogram.buckets.zip(ranges).map do |calls, range|
          next tag(:i) if calls.zero?

          height = (100 * calls / histogram.buckets.max).clamp(15..)
          tag(:i, class: "some", style: "height:#{height}%", title: "#{Figures.quantity(calls, "call")} #{range}")
        end
      end
    end
  end
end
