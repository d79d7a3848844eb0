# frozen_string_literal: true

module Bench
  # The headline rows as an SVG: a panel of bars for each, from zero, the best first. It paints its
  # own background, so it is legible even where the page's theme is not the browser's.
  class Chart
    ROWS = %w[redmine/threaded/pss redmine/forked/pss jobs/held fork/young replay/mean
              redmine/threaded/cpu_ms].freeze
    COLUMNS = 2
    MARGIN = 20
    PANEL_WIDTH = 420
    LABEL_WIDTH = 104
    LONGEST_BAR = 250
    LINE = 20
    STYLE = <<~CSS
      svg { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif }
      .page { fill: #fff } text { fill: #424a53 } .bar { fill: #afb8c1 }
      .title { fill: #1f2328; font-weight: 600 } .subject * { fill: #0a7b83; font-weight: 600 }
      @media (prefers-color-scheme: dark) {
        .page { fill: #0d1117 } text { fill: #b1bac4 } .bar { fill: #57606a }
        .title { fill: #f0f6fc } .subject * { fill: #39c5cf }
      }
    CSS

    def initialize(rows)
      @rows = rows.to_h { |row| [row.id, row] }.values_at(*ROWS).compact
    end

    def write(path) = @rows.empty? ? FileUtils.rm_f(path) : File.write(path, to_s)

    def to_s
      width = (COLUMNS * PANEL_WIDTH) + MARGIN
      height = (@rows.size.fdiv(COLUMNS).ceil * panel_height) + MARGIN
      <<~SVG
        <svg xmlns="http://www.w3.org/2000/svg" width="#{width}" height="#{height}" viewBox="0 0 #{width} #{height}" role="img">
        <title>Rockpool against other allocators; shorter bars are better</title>
        <style>\n#{STYLE}</style>
        <rect class="page" width="100%" height="100%" rx="6"/>
        #{@rows.each_with_index.map { |row, index| panel(row, *index.divmod(COLUMNS)) }.join("\n")}
        </svg>
      SVG
    end

    private

    def panel_height = (@rows.map { |row| row.samples.size }.max + 2) * LINE

    def panel(row, down, across)
      bars = row.medians.sort_by(&:last).each_with_index.map { |(name, value), index| bar(row, name, value, index) }
      <<~SVG.chomp
        <g transform="translate(#{MARGIN + (across * PANEL_WIDTH)} #{MARGIN + (down * panel_height)})">
        <text class="title" y="12">#{"#{row.title} (#{row.unit})".encode(xml: :text)}</text>
        #{bars.join("\n")}
        </g>
      SVG
    end

    def bar(row, name, value, index)
      length = (LONGEST_BAR * value / row.medians.values.max).clamp(1, LONGEST_BAR).round(1)
      <<~SVG.delete("\n")
        <g#{' class="subject"' if name == row.subject} transform="translate(0 #{((index + 1) * LINE) + 4})">
        <text y="11">#{name.encode(xml: :text)}</text>
        <rect class="bar" x="#{LABEL_WIDTH}" width="#{length}" height="13" rx="2"/>
        <text x="#{(LABEL_WIDTH + length + 6).round(1)}" y="11">#{Bench.figure(value)}</text></g>
      SVG
    end
  end
end
