# frozen_string_literal: true

module Rockpool
  class Profile
    # How live bytes changed from one profile to another.
    class Diff
      # +endpoint+ and +library+ are those that account for the most of a line's growth, or nil.
      Change = Struct.new(:name, :growth, :live_bytes, :endpoint, :library)

      NO_ENDPOINT = "(no endpoint)"
      # Growth of fewer samples than this may be no more than the luck of the draw.
      FEW_SAMPLES = 3

      def initialize(before, after)
        @before = before
        @after = after
      end

      def growth = @after.live_bytes - @before.live_bytes

      # Both rank the greatest growth first, and end with what shrank.
      def lines = changes(:place) { |entries| %i[endpoint library].map { |label| foremost(entries, label) } }

      def endpoints = changes(:endpoint) { [] }

      def to_s(limit: SHOWN_ROWS)
        by_line = table("LINE", lines, limit) do |change|
          [change.name, change.endpoint, ("(#{change.library})" unless [nil, "ruby"].include?(change.library))]
        end
        by_endpoint = table("ENDPOINT", endpoints, limit) { [_1.name || NO_ENDPOINT] }
        [headline, *notes, *by_line, *by_endpoint, ""].join("\n")
      end

      private

      # Pairs of a site and what it adds to the growth.
      def entries = @entries ||= @before.sites.map { [_1, -_1.live_bytes] } + @after.sites.map { [_1, _1.live_bytes] }

      def changes(group)
        all = entries.group_by { |site, _| site.public_send(group) }.map do |name, entries|
          bytes = entries.map(&:last)
          Change.new(name, bytes.sum, bytes.select(&:positive?).sum, *yield(entries))
        end
        all.reject { _1.growth.zero? }.sort_by { [-_1.growth, _1.name.to_s] }
      end

      def foremost(entries, label)
        entries.group_by { |site, _| site.public_send(label) }.max_by { |_, group| group.sum(&:last) }.first
      end

      def headline
        "Live bytes went from #{Units.bytes(@before.live_bytes)} to #{Units.bytes(@after.live_bytes)} " \
          "(#{signed(growth)}) in #{Figures.duration((@after.taken_at - @before.taken_at).abs)}."
      end

      def notes
        sources = [@before, @after].map { _1.labels.slice("host", "pid") }.reject(&:empty?)
        [("The first profile is the later one: swap them to see what grew." if @before.taken_at > @after.taken_at),
         ("The profiles are of different processes." if sources.uniq.size > 1),
         "Growth below #{Units.bytes(@after.sample_bytes * FEW_SAMPLES)} may be chance."].compact
      end

      def table(title, changes, limit)
        rows = changes.select { _1.growth.positive? }.first(limit).map do |change|
          format("%11s %10s  %s", signed(change.growth), Units.bytes(change.live_bytes),
                 yield(change).compact.join("  "))
        end
        ["", format("%11s %10s  %s", "GROWTH", "LIVE", title), *(rows.empty? ? ["  Nothing grew."] : rows)]
      end

      def signed(bytes) = "#{"+" if bytes.positive?}#{Units.bytes(bytes)}"
    end
  end
end
