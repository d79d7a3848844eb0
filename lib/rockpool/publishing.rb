# frozen_string_literal: true

require_relative "publishing/bell"
require_relative "publishing/history"
require_relative "publishing/publisher"
require_relative "publishing/sample"

module Rockpool
  # Keeps this process's figures where the rest of its app can read them.
  module Publishing
    UNNAMED = "(unnamed)"
    RETRY_SECONDS = 60

    @lock = Lock.new
    @publisher = nil
    @retry_at = 0

    class << self
      def record(kind, endpoint, usage)
        endpoint ||= UNNAMED
        @publisher&.record(kind, endpoint, usage) || start&.record(kind, endpoint, usage)
        nil
      end

      # Answers with this process's publisher, or with nil if it may not or cannot publish.
      def start
        return unless wanted?

        @lock.synchronize do
          next @publisher if @publisher&.open?

          @publisher&.close
          @publisher = (open if now >= @retry_at)
        end
      end

      def served? = @publisher&.served? || false

      # Readers see the whole of +content+ or none of it.
      def replace(path, content)
        File.write("#{path}.new", content, mode: "wb", perm: 0o600)
        File.rename("#{path}.new", path)
      end

      private

      def wanted?
        chosen = Rockpool.config.publishing
        Rockpool.config.enabled && (chosen.nil? ? App.environment != "test" : chosen)
      end

      def open
        Publisher.new(App.current)
      rescue App::Error, SystemCallError, IOError => e
        Log.warn("this process is missing from metrics, top and the report: #{e.message}") if @retry_at.zero?
        @retry_at = now + RETRY_SECONDS
        nil
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
