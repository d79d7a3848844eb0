# frozen_string_literal: true

require "test_helper"
require_relative "native"

class SafetyForkTest < Minitest::Test
  include NativePrograms

  def test_thousands_of_forks_beside_threads_that_allocate_trim_and_use_streams
    assert_case "fork", "beside_busy_threads", env: HASTY
  end

  def test_every_descendant_returns_memory_when_idle
    assert_case "fork", "descendants_return_memory", env: HASTY
  end

  def test_a_child_gets_a_thread_once_it_has_a_use_for_one
    assert_case "fork", "a_child_gets_a_thread_once_it_has_a_use_for_one"
  end

  def test_a_line_of_daemons_does_not_grow
    assert_case "fork", "generations_do_not_grow", env: HASTY
  end

  def test_a_ruby_daemon_and_its_child_return_memory_when_idle
    result = run_ruby(<<~RUBY, preload: true, env: HASTY)
      #{MEMORY}
      limit = resident + 20
      inherited = strings(80)
      Process.daemon(true, true)
      parent = Process.pid
      Process.wait if fork
      (inherited + strings(40)).each(&:clear)
      puts "\#{Process.pid == parent ? "daemon" : "child"} \#{falls_to(limit)} \#{Rockpool.verify}"
    RUBY
    assert_equal "child true true\ndaemon true true\n", assert_success(result), result.err
  end
end
