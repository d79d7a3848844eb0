# frozen_string_literal: true

# Times named heaps beside ruby_xmalloc and Fiddle, with glibc serving malloc: rake bench:heaps

require "fiddle"
require "rockpool"
require "tmpdir"
require_relative "support"

abort "Run this without Rockpool's malloc: the peers are timed on the C library's" if Rockpool.malloc?

Dir.mktmpdir do |folder|
  Bench.run(RbConfig.ruby, "-I#{__dir__}/../lib", "-C", folder, "#{__dir__}/heaps/extconf.rb")
  Bench.run("make", "-C", folder)
  require "#{folder}/heap_loops"
end

def row(title, unit, peer, speedup, timers)
  samples = Bench.interleave(timers, rounds: Bench.count("ROUNDS", 9), &:call)
  Bench::Row.new(id: "#{RUBY_VERSION}/#{title}", title:, unit:, samples:,
                 targets: [Bench::Target.ratio(1.0 / speedup, of: peer)])
end

def from_c(live, largest, steps)
  timer = ->(use_heap) { -> { HeapLoops.churn(use_heap, steps, live, largest) } }
  row("C: #{live} live blocks of 16 to #{largest} bytes", "ns", "peer", 2,
      "peer" => timer[false], "rockpool" => timer[true])
end

def drop(size)
  timer = ->(at_once) { -> { HeapLoops.drop(at_once, 1_000_000, size) / 1e6 } }
  row("Drop a million blocks of #{size} bytes", "ms", "peer", 10, "peer" => timer[false], "rockpool" => timer[true])
end

# Compiles the calls into a bare loop, since a block would be a good part of their cost.
def ruby_timer(code, calls)
  run = RubyVM::InstructionSequence.compile("->(heap) { i = 0; while i < #{calls} do #{code}; i += 1 end }").eval
  heap = Rockpool::Heap.new(:bench)
  -> { Bench.seconds { run.call(heap) } * 1e9 / calls }
end

def from_ruby(size, calls)
  row("Ruby: allocate and free #{size} bytes", "ns", "peer", 2,
      "peer" => ruby_timer("Fiddle::Pointer.malloc(#{size}, Fiddle::RUBY_FREE).call_free", calls),
      "rockpool" => ruby_timer("heap.alloc(#{size}).free", calls))
end

Bench.report("heaps", [
               from_c(1, 64, 1_000_000), from_c(1024, 512, 1_000_000), from_c(65_536, 512, 1_000_000),
               from_c(1024, 16_384, 200_000), from_c(64, 262_144, 100_000),
               drop(16), drop(64), drop(256),
               from_ruby(64, 300_000), from_ruby(1024, 300_000), from_ruby(65_536, 20_000)
             ])
