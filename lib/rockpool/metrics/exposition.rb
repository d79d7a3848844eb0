# frozen_string_literal: true

module Rockpool
  module Metrics
    # Writes Prometheus's text format. Values that are nil, and families with no others, are left out.
    class Exposition
      # Label values are already printable, so they hold no line ends.
      def self.labels(pairs)
        pairs.map { |name, value| %(#{name}="#{value.gsub(/["\\]/) { |special| "\\#{special}" }}") }.join(",")
      end

      def initialize
        @text = +""
      end

      def to_s = @text

      # +series+ maps the result of Exposition.labels to a number, or to a Snapshot::Histogram.
      def family(name, help, series, type: name.end_with?("_total") ? "counter" : "gauge")
        series = series.compact
        return if series.empty?

        name = "rockpool_#{name}"
        @text << "# HELP #{name} #{help}\n# TYPE #{name} #{type}\n"
        type == "histogram" ? histograms(name, series) : series.each { |labels, value| line(name, labels, value) }
        nil
      end

      private

      def line(name, labels, value) = @text << (labels.empty? ? "#{name} #{value}\n" : "#{name}{#{labels}} #{value}\n")

      def histograms(name, series)
        endings = [*series.first.last.bounds, "+Inf"].map { |bound| %(,le="#{bound}"} ) }
        series.each do |labels, histogram|
          start = "#{name}_bucket{#{labels}"
          count = 0
          histogram.buckets.each_with_index do |calls, index|
            @text << start << endings[index] << (count += calls).to_s << "\n"
          end
          @text << "#{name}_sum{#{labels}} #{histogram.sum}\n#{name}_count{#{labels}} #{count}\n"
        end
      end
    end
  end
end
