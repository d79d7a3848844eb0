# frozen_string_literal: true

require_relative "../launcher"

module Rockpool
  module CLI
    # `rockpool exec`
    class Exec < Launcher
      USAGE = "exec COMMAND [ARGUMENTS]"
      SUMMARY = "Run a command with the pools serving malloc"

      def run(arguments)
        usage_error("name a command to run") if arguments.empty?
        launch(*arguments)
      end

      private

      # Options after the command's name are the command's.
      def parse(parser, arguments) = parser.order(arguments)
    end
  end
end
