# frozen_string_literal: true

module Rockpool
  module Report
    # Whether memory is growing, and in which part and process.
    class OverTime < Section
      TITLE = "Over time"
      STEPS = 160
      COLORS = 6

      private

      def lead
        return "There is no history yet." unless history?

        "The last #{Figures.duration(times.end - times.begin)}, in UTC, for the processes that are running now."
      end

      def body = (tag(:div, by_use, by_process, class: "pair") if history?)

      def history? = snapshot.total("resident_bytes") && times.end - times.begin >= 1

      def times = @times ||= Range.new(*snapshot.workers.flat_map { |worker| worker.history.map(&:first) }.minmax)

      def by_use
        moments = (0..STEPS).map { |step| times.begin + ((times.end - times.begin) * step / STEPS) }
        sums = moments.to_h { |time| [time, breakdown_at(time)] }
        chart = Chart.new(times, sums.values.map { |parts| parts.values.sum }.max)
        figure("RSS of all processes, by use", chart, layers(chart, sums))
      end

      # Each part is drawn on top of all those after it.
      def layers(chart, sums)
        parts = snapshot.breakdown.keys
        parts.each_with_index.map do |part, index|
          tops = sums.transform_values { |sum| sum.slice(*parts[..index]).values.sum }
          chart.area(tops, part, Snapshot::Breakdown::TITLES.fetch(part))
        end.reverse
      end

      # A process stops sampling only once its memory has settled, so its last point holds until the next.
      def breakdown_at(time)
        known = snapshot.workers.filter_map do |worker|
          later = worker.history.bsearch_index { |moment, _| moment > time } || worker.history.size
          Snapshot::Breakdown.of(worker.history[later - 1].last) if later.positive?
        end
        Snapshot::Breakdown.sum(known)
      end

      def by_process
        series = snapshot.workers.to_h { |worker| [worker, steps(worker)] }
        chart = Chart.new(times, series.values.flatten(1).map(&:last).max)
        lines = series.map { |worker, points| chart.line(points, colors[worker], "#{worker.pid} (#{worker.role})") }
        figure("RSS of each process", chart, lines, color_key)
      end

      def colors = @colors ||= snapshot.workers.each_with_index.to_h.transform_values { "series-#{_1 % COLORS}" }

      def color_key = (legend(colors.invert.transform_values(&:pid)) if colors.size <= COLORS)

      def steps(worker)
        points = worker.history.filter_map { |time, gauges| gauges["resident_bytes"]&.then { [time, _1] } }
        held = points.each_cons(2).flat_map { |(time, bytes), (later, _)| [[time, bytes], [later, bytes]] }
        held + points.last(1)
      end

      def figure(title, chart, shapes, key = nil)
        tag(:figure, tag(:figcaption, tag(:b, title), key), chart.svg(title, shapes))
      end
    end
  end
end
