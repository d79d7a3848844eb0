# frozen_string_literal: true

require "test_helper"

# Every form, in the conditions that break native code.
class StatHeapConditionsTest < Minitest::Test
  SHAPES = <<~RUBY
    def shapes
      [GC.stat_heap.keys, GC.stat_heap(0).keys, GC.stat_heap(nil, {}).keys, GC.stat_heap(0, :slot_size),
       GC.stat_heap(:all, {}).to_h { |name, figures| [name, figures.keys] }, GC.stat_heap("malloc_64", :slot_size),
       GC.stat_heap(:malloc).keys, Rockpool.stats.keys, Rockpool.malloc?, Rockpool.trim.class]
    end
    expected = shapes
  RUBY

  def assert_same_shapes(code) = assert_equal([true], ruby_value("#{SHAPES}(#{code}).uniq", preload: true))

  def test_under_gc_stress
    assert_same_shapes "GC.stress = 1; seen = shapes; GC.stress = false; [seen == expected]"
  end

  def test_after_compaction
    assert_same_shapes <<~RUBY
      options = RUBY_VERSION < "3.2" ? { double_heap: true } : { expand_heap: true }
      GC.verify_compaction_references(toward: :empty, **options)
      [shapes == expected]
    RUBY
  end

  def test_from_parallel_ractors
    assert_same_shapes <<~RUBY
      ractors = Array.new(3) { Ractor.new { Array.new(100) { shapes }.uniq } }
      ractors.map { (_1.respond_to?(:value) ? _1.value : _1.take) == [expected] }
    RUBY
  end

  def test_refills_and_keys_allocate_nothing
    calls = ["nil, heaps", "0, heap", "0, :heap_eden_pages", ":all, all", ":malloc_64, pool", ":malloc, sum",
             ":malloc_64, :live_bytes", "name, :live_bytes"]
    counts = ruby_value(<<~RUBY, preload: true)
      heaps, heap, all, pool, sum, name = GC.stat_heap, {}, {}, {}, {}, "malloc_large"
      GC.disable
      Array.new(3) do
        objects, blocks = GC.stat(:total_allocated_objects), GC.stat_heap(:malloc, :total_allocated_objects)
        #{calls.map { "GC.stat_heap(#{_1})" }.join("; ")}
        blocks = GC.stat_heap(:malloc, :total_allocated_objects) - blocks
        [GC.stat(:total_allocated_objects) - objects, blocks]
      end
    RUBY

    assert_predicate counts.first.min, :positive?
    assert_equal [0, 0], counts.last
  end
end
