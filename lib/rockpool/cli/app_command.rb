# frozen_string_literal: true

module Rockpool
  module CLI
    # A command that looks at a running app. It defines #show.
    class AppCommand < Command
      def run(arguments)
        usage_error("unexpected argument #{arguments.first.inspect}") unless arguments.empty?
        load_gem
        look
      end

      private

      def load_gem
        require_relative "../../rockpool"
        require_relative "../app/choice"
      rescue ArgumentError => e # A setting in the environment.
        raise Failure, e.message
      end

      def look
        show
      rescue Interrupt, Errno::EPIPE
        nil
      rescue App::Error, SystemCallError, IOError => e
        raise Failure, e.message
      end

      def define_options(parser)
        parser.on("--app APP", "A name, NAME:ENVIRONMENT, folder or pid") { @wanted = _1 }
      end

      # Chosen once, so that a long-running command never passes from one app to another.
      def app = @app ||= App::Choice.find(@wanted)
    end
  end
end
