# frozen_string_literal: true

# A parent fills a heap, and with the argument "holes" drops a random half of it. Its child makes
# strings that die young, or with "lasting" ones that grow old first, and reports the memory that
# it no longer shares.

require "json"
require_relative "../support/kernel_view"

PARENT_STRINGS = 400_000
CHILD_STRINGS = 2_000_000
REQUEST_STRINGS = 2000
LASTING_STRINGS = 20_000

random = Random.new(1)
string = -> { "x" * (2**random.rand(6.0..11.0)).to_i }
heap = Array.new(PARENT_STRINGS) { string.call }
heap.select! { random.rand(2).zero? } if ARGV.include?("holes")
3.times { GC.start }

child = fork do
  if ARGV.include?("lasting")
    recent = Array.new(LASTING_STRINGS)
    CHILD_STRINGS.times { |index| recent[index % LASTING_STRINGS] = string.call }
  else
    (CHILD_STRINGS / REQUEST_STRINGS).times { Array.new(REQUEST_STRINGS) { string.call } }
  end
  puts JSON.generate(private: Bench::KernelView.memory["Private_Dirty"], inherited: heap.size)
end
exit Process.wait2(child).last.success?
