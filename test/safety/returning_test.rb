# frozen_string_literal: true

require "test_helper"
require_relative "native"

class SafetyReturningTest < Minitest::Test
  include NativePrograms

  NEVER = { "ROCKPOOL_DECAY" => "1h" }.freeze

  def test_500_mib_go_back_while_the_process_only_sleeps = assert_case("returning", "idle")

  def test_nothing_wakes_once_there_is_nothing_to_do = assert_case("returning", "no_wakeups", env: HASTY)

  def test_holes_and_large_blocks_make_few_mappings = assert_case("returning", "few_mappings")

  def test_malloc_trim_returns_memory_at_once = assert_case("returning", "trim", env: NEVER)

  def test_a_gem_that_calls_malloc_trim_returns_memory_at_once
    assert_returns_at_once "require #{late_extension.dump}; Late.trim"
  end

  def test_process_warmup_returns_memory_at_once
    skip "Process.warmup came with Ruby 3.3" unless Process.respond_to?(:warmup)
    skip "this Ruby was built without malloc_trim" unless File.binread(libruby).include?("malloc_trim")
    assert_returns_at_once "Process.warmup"
  end

  private

  def libruby = File.read("/proc/self/maps")[%r{/\S*libruby\S*}] || RbConfig.ruby

  def assert_returns_at_once(code)
    before, after = ruby_value(<<~RUBY, preload: true, env: NEVER)
      #{MEMORY}
      strings(100).each(&:clear)
      before = resident
      #{code}
      [before, resident]
    RUBY
    assert_operator before - after, :>, 90
  end
end
