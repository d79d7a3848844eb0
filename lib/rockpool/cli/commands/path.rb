# frozen_string_literal: true

module Rockpool
  module CLI
    # `rockpool path`
    class Path < Command
      USAGE = "path"
      SUMMARY = "Print the path of the malloc library, for LD_PRELOAD"

      def run(arguments)
        usage_error("unexpected argument #{arguments.first.inspect}") unless arguments.empty?
        require_relative "../../preload"
        puts path
      end

      private

      def path
        Preload.path
      rescue Preload::Unavailable => e
        raise Failure, e.message
      end
    end
  end
end
