# frozen_string_literal: true

module Rockpool
  class Railtie
    # Adds the request's figures to a Server-Timing header that Rails has written.
    class ServerTiming
      HEADER = /\Aserver-timing\z/i

      def initialize(app)
        @app = app
      end

      def call(env)
        response = @app.call(env)
        meter = env[Middleware::METER]
        Log.guard("Server-Timing") { add_entries(response[1], meter.usage) } if meter
        response
      end

      private

      def add_entries(headers, usage)
        name = headers.keys.grep(HEADER).first or return
        durations = { gc: usage.gc_time, gc_wait: usage.gc_wait_time }.compact
        amounts = { objects: usage.objects, malloc_bytes: usage.malloc_bytes }.compact
        headers[name] = [
          *headers[name], *durations.map { |figure, time| "#{figure}.rockpool;dur=#{time.round(2)}" },
          *amounts.map { |figure, amount| "#{figure}.rockpool;desc=#{amount}" }
        ].reject(&:empty?).join(", ")
      end
    end
  end
end
