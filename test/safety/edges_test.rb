# frozen_string_literal: true

require "test_helper"
require_relative "native"

# Odd arguments and misuse.
class SafetyEdgesTest < Minitest::Test
  include NativePrograms

  SIZES = [32, 1000, 8192, 16_400, 100_000, 3 << 20].freeze

  %w[size_zero impossible_sizes alignments free_keeps_errno calloc_zeroes_used_memory
     realloc_keeps_contents].each do |name|
    define_method("test_#{name}_as_on_glibc") do
      assert_case "edges", name, preload: false
      assert_case "edges", name
    end
  end

  def test_free_keeps_errno_when_it_purges_by_itself
    assert_case "edges", "free_keeps_errno", env: { "ROCKPOOL_BACKGROUND_THREAD" => "off" }
  end

  %w[double_free double_free_after_other_frees double_free_on_another_thread realloc_after_free
     free_inside free_misaligned free_near_the_end realloc_inside].each do |name|
    define_method("test_#{name}_stops_with_a_message") do
      SIZES.each do |size|
        assert_stops(/\Arockpool: .*(double free|invalid pointer).* 0x\h+/, name, env: { "SIZE" => size.to_s })
      end
    end
  end

  def test_freeing_the_stack_stops_with_glibcs_message = assert_stops(/invalid pointer/, "free_of_the_stack")

  def test_the_checking_build_notices_a_write_after_free
    skip "`CHECKING=1 rake test` runs this" unless ENV.key?("CHECKING")
    assert_stops(/written to after it was freed/, "write_after_free")
  end

  private

  def assert_stops(message, name, env: {})
    result = run_case("misuse", name, env:)
    assert_equal Signal.list["ABRT"], result.status.termsig, "#{env}: #{result.status} #{result.err}"
    assert_match message, result.err
  end
end
