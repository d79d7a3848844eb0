# frozen_string_literal: true

require "test_helper"

class AllocatorMethodsTest < Minitest::Test
  def test_malloc_is_ours_only_when_preloaded
    assert_equal([false, true], [false, true].map { |preload| ruby_value("Rockpool.malloc?", preload:) })
  end

  def test_the_methods_answer_without_the_preload
    assert_equal [Integer], [Rockpool.trim, *Rockpool.stats.values].map(&:class).uniq
    assert_includes Rockpool.stats, :mapped_bytes
  end

  # The purging thread may get there first, so the bytes are trim's or its.
  def test_freed_memory_is_back_with_the_os_after_a_trim
    held, trimmed, returned, left = ruby_value(<<~RUBY, preload: true)
      strings = Array.new(20_000) { "x" * 3_000 }
      before = Rockpool.stats
      strings.each(&:clear)
      trimmed = Rockpool.trim
      after = Rockpool.stats
      [before[:in_use_bytes], trimmed, after[:total_returned_bytes] - before[:total_returned_bytes], after[:in_use_bytes]]
    RUBY

    assert_operator returned, :>, 50_000_000
    assert_includes 1..returned, trimmed
    assert_operator held - left, :>, 50_000_000
  end
end
