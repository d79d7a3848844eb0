# frozen_string_literal: true

require_relative "helper"

class MeasureTest < Minitest::Test
  include UsageHelper

  def test_returns_the_value_of_the_block
    value = Object.new

    assert_same value, Rockpool.measure { value }.value
  end

  def test_needs_a_block
    assert_match(/needs a block \(ArgumentError\)/, run_ruby("Rockpool.measure").err)
  end

  def test_counts_objects_and_malloc
    figures = measured("Workload.run(1); Rockpool.measure { Workload.run(50) }.to_h")

    assert_units 50, figures
    assert_in_epsilon 50 * Workload::BLOCKS, figures[:malloc_count], 0.25 if MALLOC
  end

  def test_adds_nothing_of_its_own
    figures = measured("Array.new(3) { Rockpool.measure { nil }.to_h }.last")

    assert_equal [0, 0, 0.0, 0.0], figures.values_at(:objects, :gc_count, :gc_time, :gc_wait_time)
    assert_equal [0, 0], figures.values_at(:malloc_bytes, :malloc_count) if MALLOC
  end

  def test_malloc_figures_are_nil_without_the_allocator
    figures = measured("Rockpool.measure { Workload.run(1) }.to_h", preload: false)

    assert_equal [nil, nil], figures.values_at(:malloc_bytes, :malloc_count)
    refute_includes figures[:process_heap_growth], :malloc
  end

  def test_gc_time_is_what_ruby_reports
    usage, expected = measured(<<~RUBY)
      GC.start
      before = GC.total_time
      usage = Rockpool.measure { 3.times { GC.start } }
      [usage.to_h, (GC.total_time - before) / 1e6]
    RUBY

    assert_equal [3, 0.0], usage.values_at(:gc_count, :gc_wait_time)
    assert_in_epsilon expected, usage[:gc_time], 0.01
  end

  def test_growth_of_each_heap
    figures, pages, page_size = measured(<<~RUBY)
      pages = -> { GC.stat_heap.values.map { _1[:heap_eden_pages] } }
      GC.start
      GC.disable
      before = pages.call
      usage = Rockpool.measure { [Array.new(300_000) { Object.new }, "x" * (64 << 20)] }
      [usage.to_h, pages.call.zip(before).map { _1 - _2 }, GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE]]
    RUBY
    growth = figures[:process_heap_growth]

    pages.each_with_index { |count, heap| assert_in_delta count * page_size, growth[:"#{heap}"], page_size }
    assert_operator growth[:"0"], :>, 10 << 20
    assert_in_epsilon 66 << 20, growth[:malloc], 0.1 if MALLOC
    assert_equal growth.values.sum, figures[:process_growth]
  end

  def test_nests
    outer, inner = measured(<<~RUBY)
      outer = Rockpool.measure { Workload.run(10); Rockpool.measure { Workload.run(30) }.tap { Workload.run(20) } }
      [outer.to_h, outer.value.to_h]
    RUBY

    assert_units 60, outer
    assert_units 30, inner
  end

  def test_survives_every_way_out_of_the_block
    figures = measured(<<~RUBY)
      def leave = Rockpool.measure { Workload.run(10); return }
      Rockpool.measure do
        Rockpool.measure { Workload.run(10); raise "no" } rescue nil
        catch(:out) { Rockpool.measure { Workload.run(10); throw :out } }
        Rockpool.measure { Workload.run(10); break }
        leave
      end.to_h
    RUBY

    assert_units 40, figures
  end

  def test_passes_on_the_same_exception
    error = RuntimeError.new

    assert_same error, assert_raises(RuntimeError) { Rockpool.measure { raise error } }
  end

  def test_holds_its_value_under_gc_stress_and_compaction
    values = measured(<<~RUBY)
      GC.stress = true
      usages = Array.new(3) { |i| Rockpool.measure { Enumerator.new { _1 << "value \#{i}" }.next } }
      GC.stress = false
      GC.verify_compaction_references(toward: :empty) if GC.respond_to?(:compact)
      usages.map(&:value)
    RUBY

    assert_equal ["value 0", "value 1", "value 2"], values
  end

  def test_describes_only_what_is_known
    figures = { malloc_bytes: 1536, objects: nil, gc_time: 0.26, process_growth: -(3 << 20) }

    assert_equal "1.5 KiB malloc, 0.3ms GC, process -3.0 MiB", Rockpool::Usage.describe(figures)
  end
end
