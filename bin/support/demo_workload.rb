# frozen_string_literal: true

# The workload of bin/demo. Prints its figures as JSON.

require "json"
require_relative "../../lib/rockpool/core"

def export(random)
  rows = Array.new(4_000) { |id| { id:, title: "row #{id}", body: "x" * random.rand(50..2_000) } }
  JSON.parse(JSON.generate(rows))
end

def kernel_bytes(field) = File.read("/proc/self/status")[/^#{field}:\s+(\d+) kB/, 1].to_i * 1024

workers = Array.new(8) do |seed|
  Thread.new do
    random = Random.new(seed)
    Array.new(8) { export(random).sample(20, random:) }
  end
end
cache = workers.flat_map(&:value).flatten

GC.start
sleep 4

puts JSON.generate(
  peak: kernel_bytes("VmHWM"), idle: kernel_bytes("VmRSS"), checksum: cache.sum { _1["body"].size },
  cpu: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID), heaps: GC.stat_heap(:all)
)
