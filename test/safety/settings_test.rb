# frozen_string_literal: true

require "test_helper"

# The allocator reads its settings before there is a Ruby, and must take the spellings that the gem's others do.
class SafetySettingsTest < Minitest::Test
  Parse = Rockpool::Configuration.const_get(:Parse)
  HAS_THREAD = <<~RUBY
    Array.new(20) { "x" * (1 << 20) }
    Dir.children("/proc/self/task").size
  RUBY

  def test_every_word_for_a_switch_means_the_same_to_the_allocator
    usual = threads_with("on")
    words = %i[ON OFF].flat_map { Parse.const_get(_1) }
    [*words, " Off\r", '"off"', "'ON'"].each do |word|
      assert_equal usual - (Parse.boolean(word) ? 0 : 1), threads_with(word), word
    end
  end

  def test_the_allocator_takes_every_unit_of_time_up_to_hours
    units = %w[ms msec msecs millisecond milliseconds].map { "50#{_1}" } +
            %w[s sec secs second seconds m min mins minute minutes h hr hrs hour hours].map { "0.5 #{_1}" }
    [*units, " 2S\r", '"2s"'].each do |text|
      assert_operator Parse.duration(text), :>, 0
      assert_empty complaint("ROCKPOOL_DECAY" => text), text
    end
  end

  def test_a_bad_value_is_named_on_one_line
    assert_equal %(rockpool: ignoring ROCKPOOL_DECAY="1\\n0": expected a number and a unit, such as 500ms or 2s\n),
                 complaint("ROCKPOOL_DECAY" => "1\n0")
    assert_match(/\A.*BACKGROUND_THREAD="maybe": expected on or off\n\z/,
                 complaint("ROCKPOOL_BACKGROUND_THREAD" => "maybe"))
  end

  private

  def threads_with(word) = ruby_value(HAS_THREAD, preload: true, env: { "ROCKPOOL_BACKGROUND_THREAD" => word })

  def complaint(env) = run_command("true", preload: true, env:).err
end
