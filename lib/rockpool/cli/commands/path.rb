# frozen_string_literal: true

require_relative "../../native"

module Rockpool
  module CLI
    # `rockpool path`
    class Path < Command
      USAGE = "path"
      SUMMARY = "Print the path of the malloc library, for LD_PRELOAD"

      def run(arguments)
        usage_error("unexpected argument #{arguments.first.inspect}") unless arguments.empty?
        puts Native.malloc_path
      end
    end
  end
end
