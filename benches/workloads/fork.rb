# frozen_string_literal: true

# A parent fills a heap and drops a random half of it. Its child then makes short-lived strings,
# as a worker serving requests does, and reports the memory that it no longer shares.

require "json"
require_relative "../support/kernel_view"

PARENT_STRINGS = 400_000
CHILD_STRINGS = 2_000_000
CHILD_KEEPS = 20_000

random = Random.new(1)
string = -> { "x" * (2**random.rand(6.0..11.0)).to_i }
heap = Array.new(PARENT_STRINGS) { string.call }
heap.select! { random.rand(2).zero? }
3.times { GC.start }

child = fork do
  recent = Array.new(CHILD_KEEPS)
  CHILD_STRINGS.times { |index| recent[index % CHILD_KEEPS] = string.call }
  puts JSON.generate(private: Bench::KernelView.memory["Private_Dirty"], inherited: heap.size)
end
exit Process.wait2(child).last.success?
