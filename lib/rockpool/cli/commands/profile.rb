# frozen_string_literal: true

require_relative "../profile_command"

module Rockpool
  module CLI
    # `rockpool profile`
    class Profile < ProfileCommand
      USAGE = "profile PID [--output FILE] [--no-gc]"
      SUMMARY = "Take a heap profile from a running worker"

      DEFAULT_TIMEOUT = 30

      private

      def define_options(parser)
        @collect = true
        parser.on("-o", "--output FILE", "Write gzipped pprof; - prints it") { @output = _1 }
        parser.on("--[no-]gc", "Run a full GC first, so that garbage does not count (default)") { @collect = _1 }
        parser.on("--timeout TIME", "How long to wait for the worker (#{DEFAULT_TIMEOUT}s)") { @timeout = _1 }
      end

      def show(arguments)
        usage_error("name one process by its pid") unless arguments.one? && arguments.first.b.match?(/\A\s*\d+\s*\z/)
        profile = Rockpool::Profile::Remote.take(arguments.first.to_i, collect: @collect, timeout:)
        return $stdout.binmode.write(profile.to_pprof) if @output == "-"

        profile.write(@output) if @output
        puts profile, *("\nWrote #{@output}" if @output)
      end

      def timeout
        @timeout ? Configuration::Parse.duration(@timeout) : DEFAULT_TIMEOUT
      rescue ArgumentError => e
        usage_error("cannot use #{@timeout.inspect} for --timeout: #{e.message}")
      end
    end
  end
end
