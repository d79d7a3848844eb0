# frozen_string_literal: true

require_relative "../app_command"

module Rockpool
  module CLI
    # `rockpool metrics`
    class Metrics < AppCommand
      USAGE = "metrics [--app APP] [--serve] [--port PORT] [--bind ADDRESS]"
      SUMMARY = "Print a running app's Prometheus metrics, or serve them"

      HOST = "127.0.0.1"
      PORT = 9469

      private

      def define_options(parser)
        super
        parser.on("--serve", "Serve at http://#{HOST}:#{PORT}/metrics") { @serve = true }
        parser.on("--port PORT", OptionParser::DecimalInteger, "Serve on this port") do |port|
          @port = port.between?(0, 65_535) ? port : raise(OptionParser::InvalidArgument, port.to_s)
        end
        parser.on("--bind ADDRESS", "Serve on this address, not loopback") do |address|
          # To a socket, no address means every address.
          @host = address.strip.empty? ? raise(OptionParser::InvalidArgument, address.inspect) : address.strip
        end
      end

      def show = @serve || @port || @host ? serve : $stdout.write(Rockpool::Metrics.text(Snapshot.fresh(app)))

      def serve
        require_relative "../../metrics"
        require_relative "../../metrics/server"
        server = Rockpool::Metrics::Server.new(@host || HOST, @port || PORT) { Rockpool::Metrics.render(app) }
        $stderr.write("Serving #{server.url}\n")
        server.run
      rescue SocketError => e
        raise Failure, "cannot listen on #{@host.inspect}: #{e.message}"
      end
    end
  end
end
