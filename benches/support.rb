# frozen_string_literal: true

require_relative "support/measuring"
require_relative "support/commands"
require_relative "support/kernel_view"
require_relative "support/target"
require_relative "support/row"
require_relative "support/table"
require_relative "support/results"

# What all benchmarks share.
#
#   samples = Bench.interleave({ "ruby" => -> { a }, "rockpool" => -> { b } }) do |call|
#     Bench.nanoseconds_each(100_000, &call)
#   end
#   row = Bench::Row.new(id: "calls/a", title: "One call", unit: "ns", samples: samples,
#                        targets: [Bench::Target.ratio(1.2, of: "ruby")])
#   Bench.report("calls", [row])
module Bench
  ROOT = File.expand_path("..", __dir__)
  CACHE = File.join(ENV.fetch("XDG_CACHE_HOME") { File.expand_path("~/.cache") }, "rockpool")

  autoload :Allocator, "#{__dir__}/support/allocator"
  autoload :Debian, "#{__dir__}/support/debian"
  autoload :Redmine, "#{__dir__}/support/redmine"

  # A benchmark could not be set up, or its work gave a wrong answer.
  class Error < StandardError; end

  # Where results go.
  def self.output_directory = ENV.fetch("OUT") { File.join(ROOT, "tmp/bench") }

  # Prints the rows, and merges them into NAME.json.
  def self.report(name, rows)
    puts Table.new(rows)
    Results.new(File.join(output_directory, "#{name}.json")).merge(rows)
  end

  # Names from the environment, between commas or spaces.
  def self.list(name, default)
    names = ENV.fetch(name, "").downcase.scan(/[^,\s]+/)
    names.empty? ? default : names
  end

  # A positive whole number from the environment.
  def self.count(name, default)
    text = ENV.fetch(name) { return default }
    number = Integer(text.strip, 10, exception: false)
    number&.positive? ? number : raise(Error, "#{name} must be a positive whole number, not #{text.inspect}")
  end
end
