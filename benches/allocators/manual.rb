# frozen_string_literal: true

require_relative "breakdown"

module Bench
  # Writes results into the docs. In the page, what stands between `<!-- figures: NAME -->` and
  # `<!-- end -->` is replaced; NAME is a suite, "machine" or "breakdown".
  class Manual
    SECTION = /^(<!-- figures: (\w+) -->\n).*?^(<!-- end -->)/m
    PEER_PACKAGES = %w[libc6 libjemalloc2 libmimalloc2.0 libtcmalloc-minimal4 redmine puma].freeze

    # Rows that +docs+ already holds stay, unless there is a new one with the same id.
    def self.publish(rows, docs: File.join(ROOT, "docs"))
      raise Error, "there are no results yet: run `rake bench`" if rows.empty?

      results = Results.new("#{docs}/benchmarks/allocators.json")
      results.merge(rows)
      Chart.new(results.rows).write("#{docs}/benchmarks/allocators.svg")
      page = "#{docs}/benchmarks.md"
      File.write(page, new(results.rows).fill(File.read(page, encoding: "UTF-8")))
    end

    def initialize(rows)
      @rows = rows
    end

    def fill(page)
      page.gsub(SECTION) do
        opening, name, closing = Regexp.last_match.captures
        "#{opening}\n#{section(name) || "Not measured.\n"}\n#{closing}"
      end
    end

    private

    def section(name)
      case name
      when "machine" then machine
      when "breakdown" then breakdown
      else suite(@rows.select { |row| row.id.start_with?("#{name}/") })
      end
    end

    def suite(rows)
      return if rows.empty?

      rounds = rows.flat_map { |row| row.samples.values.map(&:size) }.max
      requests = rows.filter_map { |row| row.details["requests"] }.min
      "#{Table.new(rows)}\n`rake bench ROWS=#{rows.first.id[/\w+/]} ROUNDS=#{rounds}" \
        "#{" REQUESTS=#{requests}" if requests}`\n"
    end

    def breakdown
      columns = @rows.select { |row| row.details["breakdown"] }.to_h { [_1.id.split("/")[1], _1.details["breakdown"]] }
      Breakdown.table(columns) if columns.any?
    end

    def machine
      processor = File.read("/proc/cpuinfo")[/^model name\s*: (.*)/, 1] || RbConfig::CONFIG["host_cpu"]
      versions = PEER_PACKAGES.map { |package| "#{package} #{Debian.version(package)}" }
      "#{Etc.nprocessors} cores of #{processor}, Linux #{Etc.uname[:release][/[\d.]+/]}, Ruby #{RUBY_VERSION}.\n" \
        "Debian's #{versions.join(", ")}.\n"
    end
  end
end
