# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"
require_relative "../support/servers"
require_relative "native"

class SafetyThreadsTest < Minitest::Test
  include NativePrograms
  include Scratch

  HELPER = 'Dir["/proc/self/task/*/comm"].any? { File.read(_1).start_with?("rockpool-purge") }'

  def test_the_smallest_stacks_are_enough
    assert_case "threads", "smallest_stacks"
    assert_case "threads", "smallest_stacks", env: { "ROCKPOOL_BACKGROUND_THREAD" => "off" }
  end

  def test_a_hundred_sleeping_threads_hold_no_memory = assert_case("threads", "sleepers", env: HASTY)

  def test_a_hundred_thousand_short_lived_threads_leave_nothing = assert_case("threads", "short_lived", env: HASTY)

  def test_memory_stays_flat_with_a_thread_that_only_frees = assert_case("threads", "producers_and_one_freer")

  def test_a_jump_out_of_a_stack_overflow_leaves_no_lock_held = assert_case("threads", "stack_overflows")

  def test_ruby_goes_on_after_system_stack_errors_in_code_that_allocates
    assert_equal [40, true], ruby_value(<<~RUBY, preload: true)
      deep = 20_000.times.inject([]) { |inner, index| ["x".b * (index % 300), inner] }
      beneath = ->(frames) { frames.zero? ? Marshal.dump(deep) : [1].each { beneath[frames - 1] } }
      GC.disable
      overflows = 40.times.count do |frames|
        Fiber.new { beneath[frames] }.resume
      rescue SystemStackError
        true
      end
      [overflows, Rockpool.verify]
    RUBY
  end

  def test_the_helper_thread_takes_no_signal = assert_case("threads", "signals_stay_with_the_program")

  def test_ruby_sees_no_helper_thread_and_traps_every_signal
    assert_equal [1, 300], ruby_value(<<~RUBY, preload: true, env: HASTY)
      #{MEMORY}
      kept = strings(20)
      sleep 0.01 until #{HELPER}
      trapped = Queue.new
      names = %w[TERM USR1 HUP].each { |name| trap(name) { trapped << name } }
      [Thread.list.size, (names * 100).count { |name| Process.kill(name, Process.pid) && trapped.pop == name }]
    RUBY
  end

  def test_puma_finds_no_thread_before_it_forks
    app = write_file("config.ru", <<~RUBY)
      require "rockpool"
      #{MEMORY}
      KEPT = strings(20)
      sleep 0.01 until #{HELPER}
      run ->(_) { [200, {}, [strings(1).size.to_s]] }
    RUBY
    Servers.puma(app, workers: 1, env: preload_env(true), config: "preload_app!") do |puma|
      assert_equal "256", puma.get("/").body
      refute_match(/Thread\(s\)/, puma.log)
    end
  end
end
