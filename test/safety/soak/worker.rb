# frozen_string_literal: true

# The process that soaks. It answers each line of input with its counts of turns, and ends when the input does.

require "json"
require_relative "activities"

Warning[:experimental] = false
Thread.abort_on_exception = true
$stdout.sync = true

activities = Soak::Activities.new
names = Soak::Activities.public_instance_methods(false) - [:finish]
# On Ruby 3.1, with or without Rockpool, a child that is forked beside a Ractor can hang.
names -= [:ractors] if RUBY_VERSION < "4"
turns = names.to_h { [_1, 0] }
running = true
threads = [*names, :requests, :requests].each_with_index.map do |name, seed|
  Thread.new(Random.new(seed)) do |random|
    while running
      activities.public_send(name, random)
      turns[name] += 1
    end
  end
end

puts JSON.generate(turns) while $stdin.gets
running = false
threads.each(&:join)
activities.finish
