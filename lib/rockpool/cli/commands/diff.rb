# frozen_string_literal: true

require_relative "../profile_command"

module Rockpool
  module CLI
    # `rockpool diff`
    class Diff < ProfileCommand
      USAGE = "diff BEFORE AFTER [--limit ROWS]"
      SUMMARY = "Rank what grew between two heap profiles"

      private

      def define_options(parser)
        parser.on("-n", "--limit ROWS", OptionParser::DecimalInteger, "Rows in each table (15)") do |rows|
          @limit = rows.positive? ? [rows, 1 << 30].min : usage_error("--limit must be at least 1")
        end
      end

      def show(paths)
        usage_error("name two profiles, the earlier first") unless paths.size == 2
        before, after = paths.map { Rockpool::Profile.read(_1) }
        puts (after - before).to_s(limit: @limit || Rockpool::Profile::SHOWN_ROWS)
      end
    end
  end
end
