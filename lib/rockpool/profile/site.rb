# frozen_string_literal: true

module Rockpool
  class Profile
    # What some sites come to.
    Totals = Struct.new(:allocated_count, :allocated_bytes, :live_count, :live_bytes) do
      def self.of(sites) = new(*members.map { |figure| sites.sum(&figure) })
    end

    # The allocations of one line, for one endpoint, library and pool. The line is the innermost of Ruby. Where there
    # is none, it is nil, and the file and function are the native caller's.
    Site = Struct.new(:file, :line, :function, :endpoint, :library, :pool, *Totals.members) do
      def self.of(row, strings)
        file, line, *names = row.first(6)
        file, *names = [file, *names].map { strings[_1] unless strings[_1].empty? }
        new(file, (line if line.positive?), *names, *row.drop(6))
      end

      def place
        return "#{file}:#{line}" if line

        [function || "(unknown)", *("in #{File.basename(file)}" if file)].join(" ")
      end
    end
  end
end
