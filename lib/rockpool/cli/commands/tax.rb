# frozen_string_literal: true

module Rockpool
  module CLI
    # `rockpool tax`
    class Tax < Command
      USAGE = "tax [--json] [--output FILE] [--frequency HZ] -- COMMAND [ARGUMENTS]"
      SUMMARY = "Split a command's CPU time into application, GC, allocation and other shared costs"

      FREQUENCIES = (1..10_000)

      def run(command)
        usage_error("name a command to run") if command.empty?
        require_relative "../../tax"
        measure(command)
      end

      private

      def define_options(parser)
        parser.on("--json", "Give the split as JSON") { @json = true }
        parser.on("-o", "--output FILE", "Write the split there, apart from the command's output") { @output = _1 }
        parser.on("-F", "--frequency HZ", OptionParser::DecimalInteger, "Samples a second (293)") do |hertz|
          @frequency = FREQUENCIES.cover?(hertz) ? hertz : usage_error("--frequency goes from 1 to #{FREQUENCIES.end}")
        end
      end

      # Options after the command's name are the command's.
      def parse(parser, arguments) = parser.order(arguments)

      # The file is opened first, so that a long run is not lost to a mistyped path.
      def measure(command)
        output = @output ? File.open(@output, "w") : $stdout
        status, split = Rockpool::Tax.measure(command, frequency: @frequency || Rockpool::Tax::FREQUENCY)
        output.write(text_of(split))
        output.flush
        pass_on(status)
      rescue Rockpool::Tax::Error, SystemCallError => e
        raise Failure, e.message
      end

      def text_of(split)
        require "json"
        @json ? "#{JSON.generate(split.to_h)}\n" : split.to_s
      end

      def pass_on(status)
        code = status.exitstatus || (128 + status.termsig)
        raise Failure.new("the command ended with status #{code}", status: code) unless code.zero?
      end
    end
  end
end
