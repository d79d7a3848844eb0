# frozen_string_literal: true

require_relative "../app_command"

module Rockpool
  module CLI
    # `rockpool top`
    class Top < AppCommand
      USAGE = "top [--app APP] [--once | --json] [--sort KEY] [--interval TIME]"
      SUMMARY = "Watch a running app's memory: processes, endpoints and pools"

      private

      def define_options(parser)
        super
        parser.on("--once", "Print one view, as when piped") { @once = true }
        parser.on("--json", "Print every figure once, as JSON") { @json = true }
        parser.on("--sort KEY", "By bytes, objects, gc, calls or retained") { @sort = _1.strip.downcase }
        parser.on("--interval TIME", "Time between views (2s)") { @interval = _1 }
      end

      def show
        require_relative "../../top"
        seconds = interval
        check_sort
        return print_json if @json
        return puts(Rockpool::Top::View.new(Snapshot.fresh(app), sort: @sort).lines) if @once || !$stdout.tty?

        Rockpool::Top::Screen.new(app, sort: @sort, interval: seconds).run
      end

      def print_json
        require "json"
        puts JSON.generate(Snapshot.fresh(app).to_h)
      end

      def check_sort
        keys = Snapshot::Endpoint::WEIGHTS.keys
        usage_error("--sort takes #{keys.join(", ")}, not #{@sort.inspect}") unless @sort.nil? || keys.include?(@sort)
      end

      def interval
        seconds = Configuration::Parse.duration(@interval || 2)
        seconds >= 0.1 ? seconds : raise(ArgumentError, "it must be at least 100ms")
      rescue ArgumentError => e
        usage_error("cannot use #{@interval.inspect} for --interval: #{e.message}")
      end
    end
  end
end
