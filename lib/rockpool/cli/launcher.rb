# frozen_string_literal: true

module Rockpool
  module CLI
    # A command that becomes another program, with the pools serving its malloc wherever they can.
    class Launcher < Command
      private

      def launch(program, *arguments)
        require_relative "../preload"
        exec(environment, [program, program], *arguments, close_others: false)
      rescue SystemCallError => e
        # The statuses are a shell's.
        raise Failure.new("cannot run #{program}: #{e.class.new.message}", status: e.is_a?(Errno::ENOENT) ? 127 : 126)
      end

      def environment
        Preload.environment.tap { Preload.announce }
      rescue Preload::Unavailable => e
        Preload.give_up(e.message)
        {}
      end
    end
  end
end
