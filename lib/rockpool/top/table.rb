# frozen_string_literal: true

module Rockpool
  module Top
    # Columns of text. A negative width aligns left, and nil takes the room that is left on the line.
    class Table
      # From here up, a character may take two cells of a terminal. To assume so can only make a line shorter.
      WIDE = 0x1100

      def self.cut(text, room)
        return text if text.each_codepoint.sum { _1 < WIDE ? 1 : 2 } <= room

        kept = text.each_char.take_while { |char| (room -= char.ord < WIDE ? 1 : 2).positive? }
        "#{kept.join}~"
      end

      attr_reader :rows

      # +columns+ maps each title to its width.
      def initialize(columns, rows, noun)
        @columns = columns
        @rows = rows
        @noun = noun
      end

      # The titles, then at most +height+ lines.
      def lines(width, height)
        shown = rows.size > height ? rows.first(height - 1) : rows
        rest = rows.size - shown.size
        [@columns.keys, *shown].map { |cells| line(cells, width) } + (rest.zero? ? [] : ["  and #{rest} more #{@noun}"])
      end

      private

      def line(cells, width)
        text = cells.zip(@columns.values).map { |cell, size| size ? format("%#{size}s", cell) : " #{cell}" }.join(" ")
        Table.cut(text, width)
      end
    end
  end
end
