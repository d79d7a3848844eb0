# frozen_string_literal: true

module Bench
  # Rows as a Markdown table that also reads well in a terminal: a column of medians for each candidate.
  class Table
    # Lays out lines of cells, the first being the heading.
    def self.layout(lines)
      widths = lines.transpose.map { |cells| [3, *cells.map(&:size)].max }
      lines.dup.insert(1, widths.map { |width| "-" * width })
           .map { |cells| "| #{cells.zip(widths).map { |cell, width| cell.ljust(width) }.join(" | ")} |\n" }.join
    end

    def initialize(rows)
      @rows = rows
      @candidates = rows.flat_map { |row| row.samples.keys }.uniq
    end

    def to_s
      lines = [["Work", "Unit", *@candidates, "To best", "Target"], *@rows.map { |row| cells(row) }]
      self.class.layout(lines.transpose.reject { |column| column.drop(1).all?(&:empty?) }.transpose)
    end

    private

    def cells(row)
      figures = row.medians.values_at(*@candidates).map { |value| value ? Bench.figure(value) : "" }
      verdicts = row.targets.map { |target| "#{target.describe(row)}: #{target.verdict(row)}" }
      [row.title, row.unit, *figures, row.ratio ? format("%.2fx", row.ratio) : "", verdicts.join("; ")]
    end
  end
end
