# frozen_string_literal: true

require_relative "tax/classifier"
require_relative "tax/collections"
require_relative "tax/counters"
require_relative "tax/perf"
require_relative "tax/split"

module Rockpool
  # The share of a command's CPU time that goes on work which all programs have in common.
  module Tax
    # The command could not be measured.
    class Error < StandardError; end

    # Samples a second: a prime, to stay out of step with timers.
    FREQUENCY = 293

    # Runs the command to its end. Answers with its Process::Status and the Split.
    def self.measure(command, frequency: FREQUENCY)
      require "tmpdir"
      Dir.mktmpdir("rockpool-tax") do |folder|
        perf = Perf.new(folder, frequency)
        collections = Collections.new(File.join(folder, "collections"))
        counters = Counters.new(File.join(folder, "counters"))
        status = perf.record(collections.environment, command, wrapper: counters.wrapper)

        split = Split.new(counters.read)
        perf.each_sample { |sample| split.add(sample, collecting: collections.cover?(sample)) }
        [status, split]
      end
    end
  end
end
