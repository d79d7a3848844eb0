# frozen_string_literal: true

require_relative "core"

module Rockpool
  # Requiring this file restarts the process, once, with the pools serving malloc.
  module Boot
    # Holds the id of the process that restarted itself, which exec preserves.
    MARK = "ROCKPOOL_RESTARTED"

    class << self
      def call
        restarted = ENV.delete(MARK) == Process.pid.to_s
        return if Rockpool.malloc?

        require_relative "preload"
        restarted ? Preload.give_up("the loader left malloc with #{Native.malloc_owner}") : restart
      end

      private

      def restart
        env = Preload.environment.merge(MARK => Process.pid.to_s)
        require_relative "boot/invocation"
        invocation = Invocation.new
        arguments = invocation.arguments
        Preload.announce
        exec(env, [invocation.interpreter, invocation.name], *arguments, chdir: invocation.directory,
                                                                         close_others: false)
      rescue Preload::Unavailable, SystemCallError => e
        Preload.give_up(e.message)
      end
    end
  end
end

Rockpool::Boot.call
