# frozen_string_literal: true

require_relative "version"
require_relative "cli/command"

module Rockpool
  # The `rockpool` program. Each file in cli/commands is a command: `foo_bar.rb` defines CLI::FooBar for `foo-bar`.
  module CLI
    # Ends the program with a message and an exit status.
    class Failure < StandardError
      attr_reader :status

      def initialize(message = nil, status: 1)
        super(message)
        @status = status
      end
    end

    # A mistake on the command line.
    class UsageError < Failure
      def initialize(message = nil) = super(message, status: 2)
    end

    COMMANDS = File.join(__dir__, "cli/commands")

    class << self
      # Answers with the exit status.
      def run(arguments)
        dispatch(*arguments)
        0
      rescue Failure, LoadError => e
        $stderr.write("rockpool: #{e.message}\n")
        e.is_a?(Failure) ? e.status : 1
      end

      private

      def dispatch(name = "help", *arguments)
        case name
        when "-v", "--version", "version" then puts "rockpool #{VERSION}"
        when "-h", "--help", "help" then arguments.empty? ? puts(help) : command(arguments.first).new.call(["--help"])
        else command(name).new.call(arguments)
        end
      end

      def names = Dir.glob("*.rb", base: COMMANDS).map { _1.delete_suffix(".rb").tr("_", "-") }

      def command(name)
        raise UsageError, "unknown command #{name.inspect}; there are #{names.join(", ")}" unless names.include?(name)

        require File.join(COMMANDS, name.tr("-", "_"))
        const_get(name.split("-").map(&:capitalize).join, false)
      end

      def help
        <<~TEXT
          Usage: rockpool COMMAND [ARGUMENTS]

          #{names.map { format("  %-10s %s", _1, command(_1)::SUMMARY) }.join("\n")}

          `rockpool COMMAND --help` explains a command, and `rockpool --version` prints the version.
        TEXT
      end
    end
  end
end
