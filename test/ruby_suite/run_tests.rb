# frozen_string_literal: true

# Runs files of Ruby's test/ from the root of its sources, and appends each outcome to the file named by OUTCOMES.

$LOAD_PATH.unshift File.expand_path("tool/lib")
require "test/unit"

module RecordOutcomes
  FILE = ENV.fetch("OUTCOMES")

  def record(suite, method, assertions, time, error)
    outcome = if error.nil? then "passed"
              elsif error.is_a?(Test::Unit::PendedError) then "skipped"
              else
                "failed"
              end
    File.write(FILE, "#{outcome}\t#{"#{suite.name}##{method}".dump}\n", mode: "ab")
    super
  end
end

Test::Unit::Runner.prepend RecordOutcomes
$PROGRAM_NAME = File.expand_path("test/runner.rb")
load $PROGRAM_NAME
