# frozen_string_literal: true

# A fixed number of strings, made and grown by as many Ractors as the first argument says.
# With "stats" as the second, it asks Rockpool afterwards how often a thread waited for a lock.

require "json"
require_relative "../support/measuring"

STRINGS = 400_000

Warning[:experimental] = false
count = Integer(ARGV.fetch(0))
seconds = Bench.seconds do
  ractors = Array.new(count) do
    Ractor.new(STRINGS / count) do |strings|
      recent = Array.new(1000)
      strings.times { |index| recent[index % 1000] = ("x" * (700 + (index % 900))) << "tail" }
    end
  end
  ractors.each { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
end
require_relative "../../lib/rockpool/core" if ARGV[1] == "stats"
puts JSON.generate(rate: STRINGS / seconds / 1000, lock_waits: defined?(Rockpool) && Rockpool.stats[:lock_waits])
