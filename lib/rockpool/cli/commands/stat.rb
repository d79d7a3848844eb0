# frozen_string_literal: true

require_relative "../launcher"

module Rockpool
  module CLI
    # `rockpool stat`
    class Stat < Launcher
      USAGE = "stat [RUBY OPTIONS] SCRIPT [ARGUMENTS]"
      SUMMARY = "Run a Ruby script on the pools, and print them when it ends"

      def run(arguments)
        usage_error("name a script, or give code with -e") if arguments.empty?
        launch(RbConfig.ruby, "-r#{File.expand_path("../stat_at_exit", __dir__)}", *arguments)
      end

      private

      # All but a request for help is Ruby's.
      def parse(parser, arguments) = %w[-h --help].include?(arguments.first) ? super : arguments
    end
  end
end
