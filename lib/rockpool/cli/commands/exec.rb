# frozen_string_literal: true

require_relative "../../native"

module Rockpool
  module CLI
    # `rockpool exec`
    class Exec < Command
      USAGE = "exec COMMAND [ARGUMENTS]"
      SUMMARY = "Run a command with the pools serving malloc"

      def run(arguments)
        program = arguments.shift or usage_error("name a command to run")
        exec({ "LD_PRELOAD" => Native.malloc_path }, [program, program], *arguments)
      end

      private

      def parse(parser, arguments) = parser.order(arguments)
    end
  end
end
