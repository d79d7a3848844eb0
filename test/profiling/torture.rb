# frozen_string_literal: true

# Does all that makes the VM call malloc at an awkward moment. Run it with nearly every allocation sampled.

require "rockpool"
require ARGV.fetch(0)

Warning[:experimental] = false

def compile(number)
  owner = Class.new
  owner.class_eval(<<~RUBY, __FILE__, __LINE__ + 1)
    def work#{number}(text) = [text + "a" * 700, { text => text }, "\#{text}b" << text] # def work1(text) = [...]
  RUBY
  object = owner.new
  def object.own = Array.new(500)
  40.times { [object.public_send(:"work#{number}", "x" * 700), object.own] }
end

def overflow(depth) = ["x" * 700].each { overflow(depth + 1) }

%w[json yaml erb openssl zlib timeout].each { require _1 }
100.times { compile(_1) }
Array.new(20) { |number| Thread.new { [Leaky.when_thread_exits(5000), compile(number), sleep(0.001)] } }.each(&:join)
Array.new(5) { Thread.new { loop { "x" * 2000 } } }.each(&:kill).each(&:join)
Array.new(50) { Fiber.new { 3.times { Fiber.yield("x" * 900) } } }.cycle(3, &:resume)
50.times { ObjectSpace.define_finalizer(Object.new, proc { "x" * 3000 }) }

trap("USR1") { "x" * 5000 }
Process.kill("USR1", Process.pid)
[Thread.method(:new), Fiber.method(:new)].each do |start|
  runner = start.call do
    overflow(0)
  rescue SystemStackError
    nil
  end
  runner.is_a?(Thread) ? runner.join : runner.resume
end

3.times do |number|
  Rockpool.track(:job, "Job#{number}") { compile(number) }
  GC.verify_compaction_references(toward: :empty)
end
GC.auto_compact = true
GC.stress = 1
2.times { Class.new { def a = "x" * 900 }.new.a }
GC.stress = GC.auto_compact = false

2.times { Leaky.churn_for_ever(100_000) }
20.times do |number|
  Process.wait(fork { exit!(compile(number) && Rockpool.profile.live_bytes.positive?) })
  abort "a child failed: #{Process.last_status}" unless Process.last_status.success?
  Rockpool.config.profiling = number != 7
  Rockpool.config.profiling = true
end

ractors = Array.new(2) { Ractor.new { 3000.times.sum { ("x" * 2000).size } } }
20.times { compile(_1) }
ractors.each { _1.respond_to?(:value) ? _1.value : _1.take }
compile(0)

at_exit { "x" * 100_000 }
puts Rockpool.profile.by(:place).keys
