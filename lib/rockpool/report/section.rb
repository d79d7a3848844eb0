# frozen_string_literal: true

module Rockpool
  module Report
    # One part of the page. A section defines TITLE, #lead and #body, and is listed in Page::SECTIONS.
    class Section
      include Markup

      # Rows past these are folded away.
      OPEN_ROWS = 12
      ALLOCATOR_ADVICE = "Start the app with “rockpool exec”, so that the pools serve malloc."

      def initialize(snapshot)
        @snapshot = snapshot
      end

      def id = self.class::TITLE.downcase.tr(" ", "-")

      def link = tag(:a, self.class::TITLE, href: "##{id}")

      def markup = tag(:section, tag(:h2, self.class::TITLE), tag(:p, lead, class: "lead"), body, id:)

      private

      attr_reader :snapshot

      # +columns+ maps each title to its class in the style sheet.
      def table(columns, rows)
        titles = tag(:tr, columns.map { |title, kind| tag(:th, title, class: kind, scope: "col") })
        lines = rows.map.with_index do |cells, index|
          tag(:tr, cells.zip(columns.values).map { |cell, kind| tag(:td, cell, class: kind) },
              class: ("folded" if index >= OPEN_ROWS))
        end
        fold = tag(:details, tag(:summary, "All #{rows.size} rows")) if rows.size > OPEN_ROWS
        tag(:div, tag(:table, tag(:thead, titles), tag(:tbody, lines)), fold, class: "table")
      end

      # +parts+ are triples of a class, an amount and a tooltip; the bar is full at +whole+.
      def bar(parts, whole)
        pieces = parts.select { |_, amount| amount.positive? }.map do |kind, amount, title|
          tag(:span, class: kind, title:, style: "width:#{(100.0 * amount / whole).round(2)}%")
        end
        tag(:div, pieces, class: "bar")
      end

      # +entries+ maps a class to what its colour means.
      def legend(entries)
        tag(:ul, entries.map { |kind, meaning| tag(:li, tag(:i, class: kind), meaning) }, class: "legend")
      end

      def badge(text) = tag(:span, text, class: "badge")

      def process_name(worker) = [worker.pid, badge(worker.role)]
    end
  end
end
