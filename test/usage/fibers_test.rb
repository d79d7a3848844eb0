# frozen_string_literal: true

require_relative "helper"

class FibersTest < Minitest::Test
  include UsageHelper

  NUMBERS = "numbers = Enumerator.new { |out| loop { Workload.run(1); out << 1 } }"

  def test_an_enumerator_counts_toward_each_caller
    first, second, nested = measured(<<~RUBY)
      #{NUMBERS}
      numbers.next
      first = Rockpool.measure { 10.times { numbers.next } }
      5.times { numbers.next }
      second = Rockpool.measure { numbers.next; Rockpool.measure { 20.times { numbers.next } } }
      [first, second, second.value].map(&:to_h)
    RUBY

    assert_units 10, first
    assert_units 21, second
    assert_units 20, nested
  end

  def test_fibers_that_take_turns
    usages = measured(<<~RUBY)
      usages = []
      fibers = [10, 40, 160].map { |units| Fiber.new { usages << Rockpool.measure { Workload.run(units) { Fiber.yield } } } }
      until fibers.select!(&:alive?)&.empty?
        fibers.each(&:resume)
        Workload.run(1)
      end
      usages.map(&:to_h)
    RUBY

    [10, 40, 160].zip(usages) { |units, figures| assert_units units, figures }
  end

  def test_a_measure_in_an_abandoned_fiber_takes_nothing_from_later_ones
    figures = measured(<<~RUBY)
      Rockpool.measure do
        20.times { Enumerator.new { |out| Rockpool.measure { Workload.run(1); out << 1 } }.next }
        GC.start
        Workload.run(10)
      end.to_h
    RUBY

    assert_units 30, figures
  end

  def test_async_tasks
    need_gem "async"
    assert_tasks <<~RUBY
      require "async"
      def reactor(&) = Async(&)
      def task(&) = Async::Task.current.async(&)
      def pause = Async::Task.current.sleep(0.001)
    RUBY
  end

  def test_tasks_of_a_scheduler_that_transfers
    assert_tasks <<~RUBY
      require "#{FIXTURES}/transfer_scheduler"
      Fiber.set_scheduler(TransferScheduler.new)
      def reactor(&) = Fiber.schedule(&).then { Fiber.scheduler.run }
      def task(&) = Fiber.schedule(&)
      def pause = sleep(0)
    RUBY
  end

  def test_a_task_is_not_charged_for_a_request_that_it_wakes
    need_gem "async"
    waker, woken = measured(<<~RUBY)
      require "async"
      usages = []
      Async do |task|
        turn = Async::Condition.new
        task.async { turn.wait; usages[1] = Rockpool.measure { Workload.run(100) } }
        task.async { usages[0] = Rockpool.measure { turn.signal; Workload.run(10) } }
      end
      usages.map(&:to_h)
    RUBY

    assert_units 10, waker
    assert_units 100, woken
  end

  def test_each_fiber_knows_its_endpoint
    seen = measured(<<~RUBY)
      seen = []
      fibers = %w[A B].map do |name|
        Fiber.new { Rockpool.track(:job, name) { Fiber.yield; seen << Enumerator.new { _1 << Rockpool.endpoint }.next } }
      end
      2.times { fibers.each(&:resume); seen << Rockpool.endpoint }
      seen
    RUBY

    assert_equal [nil, "A", "B", nil], seen
  end

  private

  # Each request does a third of its work itself, a third in a task that it starts and a third in an Enumerator.
  def assert_tasks(scheduler)
    whole, *requests = measured(<<~RUBY)
      #{scheduler}
      reactor { task { pause } }
      usages = []
      whole = Rockpool.measure do
        reactor do
          task { Workload.run(100) { pause } }
          [20, 40, 80].each_with_index do |units, index|
            task do
              usages[index] = Rockpool.measure do
                done = false
                task { Workload.run(units) { pause }; done = true }
                #{NUMBERS}
                Workload.run(units) { numbers.next; pause }
                pause until done
              end
            end
          end
        end
      end
      [whole, *usages].map(&:to_h)
    RUBY

    assert_units 520, whole
    [60, 120, 240].zip(requests) { |units, figures| assert_units units, figures }
  end
end
