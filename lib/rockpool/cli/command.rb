# frozen_string_literal: true

require "optparse"

module Rockpool
  module CLI
    # A command defines USAGE, SUMMARY and #run, and #define_options if it has any.
    class Command
      def call(arguments)
        catch(:done) { run(parse(option_parser, arguments)) }
      rescue OptionParser::ParseError => e
        usage_error(e.message)
      end

      private

      def define_options(_parser) = nil

      def parse(parser, arguments) = parser.parse(arguments)

      def usage_error(message)
        raise UsageError, "#{message}\nUsage: rockpool #{self.class::USAGE}"
      end

      def option_parser
        OptionParser.new("Usage: rockpool #{self.class::USAGE}\n\n#{self.class::SUMMARY}.\n\n") do |parser|
          parser.program_name = "rockpool"
          parser.version = VERSION
          define_options(parser)
          parser.on_tail("-h", "--help", "Print this help") { throw :done, puts(parser) }
        end
      end
    end
  end
end
