# frozen_string_literal: true

# Runs the demo's workload without and with the pools, and prints what each run saw.

require "json"
require_relative "../../lib/rockpool/pool_table"
require_relative "../../lib/rockpool/preload"

def run(env)
  output = IO.popen(env, [RbConfig.ruby, File.join(__dir__, "demo_workload.rb")], &:read)
  abort "The workload failed" unless Process.last_status.success?
  JSON.parse(output, symbolize_names: true)
end

puts "", "Eight threads build and parse JSON exports, keep a little of each in a cache, and then sit idle.", ""
runs = { "glibc" => run("LD_PRELOAD" => nil), "Rockpool" => run(Rockpool::Preload.environment) }
abort "The two runs disagree" if runs.values.uniq { _1[:checksum] }.size > 1

heaps = runs["Rockpool"][:heaps].transform_keys { Integer(_1.to_s, exception: false) || _1 }
puts "GC.stat_heap(:all) at the end of the run on the pools:", "", Rockpool::PoolTable.new(heaps), ""

line = "%-10s %12s %12s %12s\n"
printf line, "malloc", "peak RSS", "RSS, idle", "CPU"
runs.each do |name, run|
  printf line, name, *run.values_at(:peak, :idle).map { Rockpool::Units.bytes(_1) }, format("%.2f s", run[:cpu])
end
