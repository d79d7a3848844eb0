# frozen_string_literal: true

module Rockpool
  module Report
    # Bytes against time, as SVG.
    class Chart
      include Markup

      WIDTH = 540
      HEIGHT = 210
      LEFT = 66
      RIGHT = 534
      TOP = 8
      BOTTOM = 186
      GRID_LINES = 4

      def initialize(times, most)
        @times = times
        @step = round_up(most.fdiv(GRID_LINES))
        @lines = most.fdiv(@step).ceil.clamp(1..)
      end

      def svg(title, shapes)
        tag(:svg, grid, shapes, clock, viewBox: "0 0 #{WIDTH} #{HEIGHT}", role: "img", aria_label: title)
      end

      # +points+ are pairs of a time and bytes.
      def line(points, kind, title)
        tag(:polyline, tag(:title, title), points: coordinates(points), class: "line #{kind}")
      end

      def area(points, kind, title)
        outline = [[@times.begin, 0], *points, [@times.end, 0]]
        tag(:polygon, tag(:title, title), points: coordinates(outline), class: kind)
      end

      private

      # To 1, 2 or 5 times a power of ten, in MiB or GiB.
      def round_up(bytes)
        unit = 1 << (bytes > 500 << 20 ? 30 : 20)
        (0..).lazy.flat_map { |power| [1, 2, 5].map { _1 * (10**power) * unit } }.find { _1 >= bytes }
      end

      def coordinates(points) = points.map { |time, bytes| "#{left_of(time)},#{top_of(bytes)}" }.join(" ")

      def left_of(time) = (LEFT + ((RIGHT - LEFT) * (time - @times.begin) / span)).round(1)

      def top_of(bytes) = (BOTTOM - ((BOTTOM - TOP) * bytes.fdiv(@step * @lines))).round(1)

      def span = @times.end - @times.begin

      def grid
        (0..@lines).map do |line|
          y = top_of(line * @step)
          [tag(:line, x1: LEFT, x2: RIGHT, y1: y, y2: y),
           tag(:text, Figures.bytes(line * @step).sub(".0", ""), x: LEFT - 6, y: y + 4, text_anchor: "end")]
        end
      end

      def clock
        pattern = { 86_400 => "%b %-d %R", 600 => "%R", 0 => "%T" }.find { |seconds, _| span >= seconds }.last
        %w[start middle middle middle end].map.with_index do |anchor, quarter|
          time = @times.begin + (span * quarter / 4)
          tag(:text, Time.at(time).utc.strftime(pattern), x: left_of(time), y: HEIGHT - 6, text_anchor: anchor)
        end
      end
    end
  end
end
