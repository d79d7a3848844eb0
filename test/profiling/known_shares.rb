# frozen_string_literal: true

# Spends CPU time on several kinds of work, and prints the share of each as its own clocks measured it.

require "digest"
require "json"
require "zlib"

def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

records = Array.new(300) { |id| { "id" => id, "name" => "item #{id}", "tags" => %w[a b c], "price" => id * 1.5 } }
text = JSON.generate(records)
work = {
  serialization: [0.6, -> { JSON.parse(JSON.generate(records)) }], compression: [0.45, -> { Zlib.deflate(text) }],
  hashing: [0.3, -> { Digest::SHA256.digest(text) }], gc: [0.35, -> { GC.start }],
  application: [0.3, -> { (1..20_000).sum { _1 * 3 % 7 } }]
}

spent = work.to_h do |kind, (seconds, step)|
  start = cpu
  collecting = GC.total_time
  step.call while cpu < start + seconds
  [kind, cpu - start - ((GC.total_time - collecting) / 1e9)]
end
spent[:gc] = GC.total_time / 1e9
puts JSON.generate(spent.transform_values { _1 / cpu })
