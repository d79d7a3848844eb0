# frozen_string_literal: true

require "socket"
require "timeout"

module Rockpool
  module Metrics
    # Just enough HTTP for a scraper, so that a host without a web server needs no further gem.
    class Server
      CONNECTIONS = 8
      TIMEOUT = 10
      MAX_HEAD_BYTES = 16 << 10
      REQUEST = %r{\A(?<verb>[A-Z]+) (?<path>[^ ?]+)\S* HTTP/1\.\d\r\n.*\r\n\z}m

      # The block gives the metrics, or raises an error whose message says why there are none.
      def initialize(host, port, &metrics)
        @socket = TCPServer.new(host, port)
        @metrics = metrics
      end

      def url = "http://#{@socket.local_address.inspect_sockaddr}/metrics"

      def run = Array.new(CONNECTIONS) { Thread.new { loop { accept } } }.each(&:join)

      private

      def accept
        client = @socket.accept
        Timeout.timeout(TIMEOUT) do
          respond(client, REQUEST.match(client.binmode.gets("\r\n\r\n", MAX_HEAD_BYTES).to_s))
        end
      rescue SystemCallError, IOError, Timeout::Error
        sleep 0.1 unless client # Out of descriptors, perhaps.
      ensure
        client&.close
      end

      def respond(client, request)
        status, body = answer(request)
        client.write("HTTP/1.1 #{status}\r\nContent-Type: #{CONTENT_TYPE}\r\nContent-Length: #{body.bytesize}\r\n" \
                     "Allow: GET, HEAD\r\nConnection: close\r\n\r\n")
        client.write(body) unless request && request[:verb] == "HEAD"
      end

      def answer(request)
        return ["400 Bad Request", "This is not an HTTP request.\n"] unless request
        return ["405 Method Not Allowed", "Use GET.\n"] unless %w[GET HEAD].include?(request[:verb])
        return ["404 Not Found", "The metrics are at /metrics.\n"] unless request[:path].chomp("/") == "/metrics"

        ["200 OK", @metrics.call]
      rescue StandardError => e
        ["503 Service Unavailable", "#{e.message}\n"]
      end
    end
  end
end
