# frozen_string_literal: true

module Rockpool
  # Where warnings go, and where faults in monitoring stop.
  module Log
    # Interrupts, exits and the exceptions with which servers time out a request are left to pass.
    FAULTS = [StandardError, ScriptError, SystemStackError, NoMemoryError].freeze

    Configuration.setting(:logger, optional: true) do |logger|
      logger.respond_to?(:warn) ? logger : raise(ArgumentError, "expected a logger")
    end

    @reported = {}

    class << self
      def warn(text)
        line = "[rockpool] #{printable(text)}"
        logger = Rockpool.config.logger
        logger ? logger.warn(line) : $stderr.write("#{line}\n")
        nil
      rescue *FAULTS
        nil # There is nowhere left to report that the log is broken.
      end

      # Returns the block's value, or nil if it fails.
      def guard(activity)
        yield
      rescue *FAULTS => e
        fault(activity, e)
      end

      # Reports a fault once for each place that raises it, because it may well recur with every request.
      def fault(activity, error)
        place = error.backtrace&.first
        key = [activity, error.class, place]
        return if @reported.key?(key)

        @reported[key] = true
        warn("#{activity} failed: #{error.class}: #{printable(error.message)} (#{place})")
      rescue *FAULTS
        nil
      end

      # Escapes whatever could end the line or drive a terminal.
      def printable(text)
        String.new(text, encoding: Encoding::UTF_8).scrub.gsub(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/) { |char| char.dump[1..-2] }
      end
    end
  end
end
