# frozen_string_literal: true

require_relative "helper"

class ThreadsTest < Minitest::Test
  include UsageHelper

  BUSY_THREADS = <<~RUBY
    barrier = Workload::Barrier.new(16)
    threads = (1..16).map do |n|
      Thread.new { Rockpool.measure { barrier.wait; Workload.run(n * 5) { n.odd? ? Thread.pass : sleep(0.001) } } }
    end
    threads.map { _1.value.to_h }
  RUBY

  def test_sixteen_busy_threads
    measured(BUSY_THREADS).each.with_index(1) { |figures, n| assert_units n * 5, figures, beside_threads: true }
  end

  def test_threads_that_share_native_threads
    skip "M:N threads came with Ruby 3.3" if RUBY_VERSION < "3.3"

    measured(BUSY_THREADS, env: { "RUBY_MN_THREADS" => "1" }).each.with_index(1) do |figures, n|
      assert_units n * 5, figures
    end
  end

  def test_a_thread_that_is_preempted
    figures = measured(<<~RUBY)
      turns = 0
      Thread.new { loop { Workload.run(1) { turns += 1 } } }
      usage = Rockpool.measure do
        start = turns
        Workload.run(50) { nil }
        nil while turns == start
      end
      usage.to_h
    RUBY

    assert_units 50, figures, beside_threads: true
  end

  def test_threads_that_end_or_are_killed_meanwhile
    figures = measured(<<~RUBY)
      work = Queue.new
      Thread.new do
        while (done = work.pop)
          Thread.new { Rockpool.measure { Workload.run(3) } }.join
          doomed = Thread.new { Rockpool.measure { Workload.run(3); sleep } }
          Thread.pass until doomed.stop?
          doomed.kill.join
          done << true
        end
      end
      done = Queue.new
      Rockpool.measure { Workload.run(30) { work << done; done.pop } }.to_h
    RUBY

    assert_units 30, figures, beside_threads: true
  end

  def test_sleeping_threads_hide_nothing
    figures = measured(<<~RUBY)
      threads = Array.new(4) { Thread.new { sleep } }
      Thread.pass until threads.all?(&:stop?)
      # A thread that has just given up the GVL may still be on its way to sleep.
      (1..100).lazy.map { Rockpool.measure { Workload.run(10) } }.find(&:objects).to_h
    RUBY

    assert_units 10, figures
  end

  def test_a_thread_that_began_before_the_gem_was_loaded
    result = run_command(*RUBY, "-e", <<~RUBY)
      go, done = Queue.new, Queue.new
      early = Thread.new { go.pop; 50_000.times { Object.new }; done << 1; sleep }
      Thread.pass until early.stop?
      require "rockpool"
      print Rockpool.measure { go << 1; done.pop }.objects.inspect
    RUBY

    FOLLOWS_THREADS ? assert_operator(Integer(assert_success(result)), :<, 20) : assert_equal("nil", result.out)
  end

  def test_collections_are_charged_to_the_thread_that_started_them
    collector, waiter = measured(<<~RUBY)
      GC.start
      usage = Rockpool.measure { Thread.new { Rockpool.measure { 5.times { GC.start } } }.value }
      [usage.value.to_h, usage.to_h]
    RUBY
    return assert_equal [nil] * 3, waiter.values_at(:gc_count, :gc_time, :gc_wait_time) unless FOLLOWS_THREADS

    assert_equal [5, 0.0], collector.values_at(:gc_count, :gc_wait_time)
    assert_equal [0, 0.0], waiter.values_at(:gc_count, :gc_time)
    assert_in_epsilon collector[:gc_time], waiter[:gc_wait_time], 0.01
  end

  def test_malloc_without_the_gvl_counts
    skip "needs the allocator" unless MALLOC
    code = <<~RUBY
      require "fiddle"
      malloc = Fiddle::Function.new(Fiddle::Handle::DEFAULT["malloc"], [Fiddle::TYPE_SIZE_T], Fiddle::TYPE_SIZE_T)
      Thread.new { loop { Workload.run(1) } }
      Thread.new { Rockpool.measure { 20.times { malloc.call(1_000_000) } }.malloc_bytes }.value
    RUBY

    %w[0 1].each { |shared| assert_in_epsilon 20_000_000, measured(code, env: { "RUBY_MN_THREADS" => shared }), 0.01 }
  end

  def test_a_forked_child_carries_on
    parent, child = measured(<<~RUBY)
      require "json"
      Thread.new { Rockpool.measure { loop { Workload.run(1) } } }
      reader, writer = IO.pipe
      usage = Rockpool.measure { Workload.run(20); pid = fork; Workload.run(pid ? 10 : 30); pid }
      unless usage.value
        alone = Rockpool.measure { Workload.run(10) }
        beside = Thread.new { Rockpool.measure { Workload.run(10) { sleep 0.001 } } }
        Workload.run(1) while beside.alive?
        writer.puts JSON.generate([usage, alone, beside.value].map(&:to_h))
        exit!
      end
      [usage.to_h, JSON.parse(reader.gets)]
    RUBY

    assert_units 30, parent, beside_threads: true
    assert_units 50, child[0], beside_threads: true
    assert_units 10, child[1]
    assert_units 10, child[2], beside_threads: true
  end

  def test_objects_are_nil_beside_a_ractor_and_malloc_is_not
    *beside, afterwards = measured(<<~RUBY)
      Warning[:experimental] = false
      result = ->(ractor) { ractor.respond_to?(:value) ? ractor.value : ractor.take }
      ractors = Array.new(2) { Ractor.new { Ractor.receive; Rockpool.measure { Workload.run(40) }.to_h } }
      main = Rockpool.measure { ractors.each { _1.send(:go) }; Workload.run(40) }
      figures = [main.to_h, *ractors.map(&result)]
      Thread.pass until Ractor.count == 1
      [*figures, Rockpool.measure { Workload.run(10) }.to_h]
    RUBY

    beside.each do |figures|
      assert_nil figures[:objects]
      assert_malloc_units 40, figures
    end
    RUBY_VERSION < "3.3" ? assert_nil(afterwards[:objects]) : assert_units(10, afterwards)
  end
end
