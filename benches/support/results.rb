# frozen_string_literal: true

require "fileutils"
require "json"

module Bench
  # A JSON file of rows. A new row replaces the whole of the old one with its id, so the figures
  # within a row always come from one run.
  class Results
    FORMAT = 1

    def initialize(path)
      @path = path
    end

    def rows
      return [] unless File.exist?(@path)

      stored = JSON.parse(File.read(@path, encoding: "UTF-8"))
      raise Error, "#{@path} has format #{stored["format"].inspect}, not #{FORMAT}" if stored["format"] != FORMAT

      stored["rows"].map { |row| Row.from_h(row) }
    end

    def merge(new_rows)
      merged = (rows + new_rows).to_h { |row| [row.id, row.to_h] }.values
      lines = merged.map { |row| JSON.generate(row) }.join(",\n")
      FileUtils.mkdir_p(File.dirname(@path))
      File.write(@path, %({"format":#{FORMAT},"rows":[\n#{lines}\n]}\n))
    end
  end
end
