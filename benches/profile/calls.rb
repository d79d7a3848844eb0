# frozen_string_literal: true

# Times each way of reading a profile that has as many stacks as the first argument says.

require "json"
require "rockpool"
require_relative "../support/measuring"

def wander(path)
  return "x" * 600_000 if path == 1
  return wander(path >> 1) if path.odd?

  wander(path / 2)
end

def descend(depth, &) = depth.zero? ? yield : descend(depth - 1, &)

descend(150) { Integer(ARGV.first).times { wander(_1 + (1 << 16)) } }
pprof = Rockpool.profile.to_pprof
calls = { take: -> { Rockpool.profile }, write: -> { Rockpool.profile.to_pprof },
          diff: -> { Array.new(2) { Rockpool::Profile.parse(pprof) }.reduce(:-).to_s },
          retained: -> { Rockpool::Profiling.retained } }
puts JSON.generate(calls.transform_values { Bench.nanoseconds_each(3, &_1) / 1e6 })
