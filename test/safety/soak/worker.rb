# frozen_string_literal: true

# The process that soaks. It answers each line of input with its counts of turns, and ends when the input does.
# On "rest" it first pauses every activity and reads its memory.

require "json"
require_relative "activities"

Warning[:experimental] = false
Thread.abort_on_exception = true
$stdout.sync = true

activities = Soak::Activities.new
names = Soak::Activities.public_instance_methods(false) - %i[finish shelved_bytes]
# On Ruby 3.1, with or without Rockpool, a child that is forked beside a Ractor can hang.
names -= [:ractors] if RUBY_VERSION < "4"
turns = names.to_h { [_1, 0] }
state = :running
paused, resumed = Array.new(2) { Queue.new }
threads = [*names, :requests, :requests].each_with_index.map do |name, seed|
  Thread.new(Random.new(seed)) do |random|
    until state == :ending
      activities.public_send(name, random)
      turns[name] += 1
      paused.push(name) && resumed.pop if state == :resting
    end
  end
end

# Under load, uncollected garbage swings by 100 MiB and would hide a leak. Nothing trims: the purger must do the work.
rest = lambda do
  state = :resting
  threads.each { paused.pop }
  GC.start
  sleep 1
  resident = File.read("/proc/self/status")[/RssAnon:\s*(\d+)/, 1].to_i * 1024
  { "MiB" => (resident - activities.shelved_bytes).fdiv(1 << 20).round(1),
    "live blocks" => GC.stat_heap(:malloc, :heap_live_slots) }
ensure
  state = :running
  threads.each { resumed.push(true) }
end

while (order = $stdin.gets(chomp: true))
  puts JSON.generate(turns:, resting: (rest.call if order == "rest"))
end
state = :ending
threads.each(&:join)
activities.finish
