# frozen_string_literal: true

require_relative "app_command"

module Rockpool
  module CLI
    # A command that works on heap profiles. It defines #show, which takes the arguments.
    class ProfileCommand < AppCommand
      def run(arguments)
        load_gem
        look(arguments)
      end

      private

      def look(arguments)
        show(arguments)
      rescue Interrupt, Errno::EPIPE
        nil
      rescue Rockpool::Profile::Error, App::Error, SystemCallError, IOError => e
        raise Failure, e.message
      end
    end
  end
end
