# frozen_string_literal: true

require "test_helper"

class BackgroundTest < Minitest::Test
  def test_starts_with_the_first_work_in_each_process
    threads = ruby_value(<<~RUBY)
      names = -> { Thread.list.filter_map { _1.name if _1.thread_variable_get(:fork_safe) } }
      runs = Queue.new
      Rockpool::Background.every(0.01) { runs << Process.pid }
      before = names.call
      2.times { Rockpool.track(:job, "A") {} }
      child = fork do
        Rockpool.track(:job, "B") {}
        nil until runs.pop == Process.pid
      end
      [before, names.call, Process.wait2(child).last.success?]
    RUBY

    assert_equal [[], ["rockpool"], true], threads
  end

  def test_goes_on_after_a_fault_and_wakes_parked_tasks_and_readers
    result = run_ruby(<<~RUBY)
      background, events, interval = Rockpool::Background, Queue.new, nil
      reader, writer = IO.pipe
      background.every(0.001) { raise "broken task" }
      parked = background.every(-> { interval }) { events << :woken; background.cancel(parked) }
      background.when_readable(reader) { events << reader.read(1); reader.close }
      background.start
      writer << "x"
      print events.pop
      interval = 0.01
      background.wake
      print events.pop
    RUBY

    assert_equal "xwoken", assert_success(result)
    assert_match(/\A\[rockpool\] background work failed: RuntimeError: broken task .*\n\z/, result.err)
  end

  def test_does_not_hold_up_exit_when_started_with_interrupts_masked
    assert_success run_ruby("Thread.handle_interrupt(Object => :never) { Rockpool::Background.start }", timeout: 30)
  end
end
