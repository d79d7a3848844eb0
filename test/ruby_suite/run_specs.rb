# frozen_string_literal: true

# Runs part of spec/ruby from the root of Ruby's sources, and appends each outcome to the file named by OUTCOMES.

ENV.update("RUBY_EXE" => RbConfig.ruby, "RUBY_FLAGS" => "")
$LOAD_PATH.unshift File.expand_path("spec/mspec/lib")
require "mspec/commands/mspec-run"
require "mspec/runner/mspec"

# Listens to MSpec's events.
class RecordOutcomes
  FILE = ENV.fetch("OUTCOMES")

  def before(_example) = @failed = false

  def exception(failure)
    @failed = true
    record(failure.description)
  end

  def after(example) = record(example.description)

  private

  # Some descriptions hold an object's address.
  def record(description)
    name = description.b.gsub(/0x\h{8,}/, "0x").dump
    File.write(FILE, "#{@failed ? "failed" : "passed"}\t#{name}\n", mode: "ab")
  end
end

listener = RecordOutcomes.new
%i[before exception after].each { MSpec.register(_1, listener) }
ARGV.unshift "--config", "spec/ruby/default.mspec"
MSpecRun.main
