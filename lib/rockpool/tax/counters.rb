# frozen_string_literal: true

require "open3"

module Rockpool
  module Tax
    # The processor's own counters, through `perf stat`.
    class Counters
      # Either figure is nil where the machine does not give it, and +absence+ then says why.
      Reading = Struct.new(:instructions_per_cycle, :top_down, :absence)

      EVENTS = %w[--event cycles,instructions].freeze
      # The first is Intel's and Arm's name, and the second AMD's.
      TOP_DOWN_GROUPS = %w[TopdownL1 PipelineL1].freeze
      TOP_DOWN = { retiring: "retiring", front_end: "frontend_bound", bad_speculation: "bad_speculation",
                   back_end: "backend_bound" }.freeze

      class << self
        # +text+ is perf's output with semicolons between fields. Its decimal sign is the locale's.
        def parse(text)
          text = text.tr(",", ".")
          cycles, instructions = %w[cycles instructions].map { count(text, _1) }
          return Reading.new(nil, nil, absence(text)) unless cycles.positive? && instructions.positive?

          shares = top_down(text)
          Reading.new(instructions.fdiv(cycles), shares, ("perf has no top-down metrics for this CPU" unless shares))
        end

        private

        # A processor with two kinds of core has a line for each.
        def count(text, event) = text.scan(%r{^(\d+);[^;]*;(?:\w+/)?#{event}[/:;]}).sum { |(number)| number.to_i }

        def top_down(text)
          shares = TOP_DOWN.transform_values { text[/;([\d.]+);[^;\n]*\b(?:tma_)?#{_1}\s*(?:;|$)/i, 1]&.to_f }
          whole = shares.values.sum if shares.values.all?
          shares.transform_values { _1 / whole } if whole&.positive?
        end

        def absence(text)
          return "access to hardware counters was denied" if text.match?(/paranoid|permission/i)

          "this machine has no hardware counters"
        end
      end

      def initialize(path)
        @path = path
        @plain = try(EVENTS)
        @options = best_options if @plain.instructions_per_cycle
      end

      # What goes before the command.
      def wrapper = @options ? stat(@options) : []

      def read = @options ? self.class.parse(File.read(@path)) : @plain

      private

      def best_options
        TOP_DOWN_GROUPS.map { [*EVENTS, "--metrics", _1] }.find { try(_1).top_down } || EVENTS
      end

      def stat(options) = ["perf", "stat", "--field-separator", ";", "--output", @path, *options, "--"]

      # Long enough for counters that take turns to have had one.
      def try(options)
        File.write(@path, "")
        errors, = Open3.capture2e(*stat(options), RbConfig.ruby, "--disable-gems", "-e", "300_000.times {}")
        self.class.parse(File.read(@path).scrub + errors.scrub)
      end
    end
  end
end
