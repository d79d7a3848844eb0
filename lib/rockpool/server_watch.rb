# frozen_string_literal: true

module Rockpool
  # Makes a server's master, and workers that have served nothing yet, publish too. Any other process starts
  # publishing with its first request or job, so that consoles and Rake tasks stay out of the view.
  module ServerWatch
    # Long enough for a worker to change its user, and for a short-lived child to end.
    DELAY = 1

    class << self
      def start
        return unless server?

        Process.singleton_class.prepend(self)
        @starting = false
        Background.every(-> { DELAY if @starting }) do
          @starting = false
          Publishing.start
        end
        publish_soon
      end

      def publish_soon
        @starting = true
        Background.start
        Background.wake
      end

      # Whether this process has forked workers.
      def master? = @master == Process.pid

      def forked(pid) = pid.zero? ? publish_soon : @master = Process.pid

      private

      # Each of these is loaded by its server's program alone, not by having the gem in the Gemfile.
      def server?
        [defined?(::Puma::Runner), defined?(::Unicorn::Launcher), defined?(::Sidekiq::CLI), defined?(::Rails::Server)]
          .any?
      end
    end

    def _fork
      # What a process forks once it serves may be the app's own helper; a worker shows itself by working.
      serving = Log.guard("publishing") { Publishing.served? }
      super.tap { |pid| Log.guard("publishing") { ServerWatch.forked(pid) } unless serving }
    end
  end
end
