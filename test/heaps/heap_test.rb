# frozen_string_literal: true

require "test_helper"

class HeapTest < Minitest::Test
  Heap = Rockpool::Heap

  def setup = @heaps = []

  def teardown = @heaps.each(&:close)

  def test_describes_itself
    heap = open_heap("thumbnails", limit: 100)
    block = heap.alloc(10)

    assert_equal [:thumbnails, 10, 100, false], [heap.name, heap.size, heap.limit, heap.closed?]
    assert_equal "#<Rockpool::Heap thumbnails 10 of 100 bytes>", heap.inspect
    assert_match(/\A#<Rockpool::Block 10 bytes at 0x\h+>\z/, block.inspect)
    2.times { heap.close }

    assert_equal [:thumbnails, 0, true], [heap.name, heap.size, heap.closed?]
    assert_raises(Heap::ClosedError) { heap.alloc(1) }
  end

  def test_says_what_is_wrong_with_a_name
    {
      /is malformed/ => ["", " a", "a\n", "a\0b", "9lives", "a-b", "été", "\xff", "ab".encode("UTF-16LE")],
      /is longer than 63 bytes/ => ["a" * 64, "a" * 10_000_000],
      /is reserved/ => %i[all malloc malloc_64 malloc_large images_64 images_1 images_large]
    }.each do |message, names|
      names.each { |name| assert_match message, assert_raises(ArgumentError) { Heap.new(name) }.message }
    end
  end

  def test_refuses_bad_arguments
    assert_raises(ArgumentError) { Heap.new(:a, limit: -1) }
    skip "these calls break the signatures on purpose" if ENV.key?("RBS_TEST_TARGET")

    assert_raises(ArgumentError) { Heap.new(:a, limt: 1) }
    assert_raises(TypeError) { Heap.new(:a, limit: "1") }
    assert_raises(TypeError) { Heap.new(nil) }
    assert_raises(ArgumentError) { GC.stat_heap(:a) }
  end

  def test_cannot_be_copied_or_opened_twice
    heap = open_heap(:original)

    assert_raises(TypeError) { heap.dup }
    assert_raises(TypeError) { heap.send(:initialize, :other) }
    assert_raises(Heap::ClosedError) { Heap.allocate.alloc(1) }
  end

  def test_the_limit_is_exact_and_a_refusal_changes_nothing
    heap = open_heap(:limited, limit: 100)
    first = heap.alloc(60)
    second = heap.alloc(40)

    assert_equal "a block of 1 bytes would pass the heap's limit of 100 bytes (100 in use)",
                 assert_raises(Heap::LimitError) { heap.alloc(1) }.message
    assert_raises(Heap::LimitError) { first.resize(61) }
    assert_equal [60, 100], [first.size, heap.size]
    second.free

    assert_equal 100, first.resize(100).size
  end

  def test_garbage_does_not_count_against_the_limit
    heap = open_heap(:garbage, limit: 20_000)

    assert_equal 60_000, Array.new(60) { heap.alloc(1000).size }.sum
  end

  def test_two_heaps_of_one_name_share_figures_but_not_blocks_or_limits
    ours = open_heap(:shared, limit: 64)
    theirs = open_heap(:shared)
    blocks = [theirs.alloc(64), ours.alloc(64), theirs.alloc(1 << 20)]
    blocks[1].write(0, "ours")

    assert_equal 3, GC.stat_heap(:shared, :heap_live_slots)
    theirs.close

    assert_equal [true, false, true], blocks.map(&:freed?)
    assert_equal [64, "ours"], [GC.stat_heap(:shared, :live_bytes), blocks[1].read(0, 4)]
  end

  def test_old_blocks_cannot_reach_a_later_heap
    old = open_heap(:reopened).alloc(64)
    @heaps.last.close
    block = open_heap(:reopened).alloc(64)

    assert_raises(Heap::ClosedError) { old.free }
    assert_equal [1, 64], [GC.stat_heap(:reopened, :total_allocated_objects), block.size]
  end

  def test_stat_heap_has_the_sum_and_the_pools_that_were_used
    heap = open_heap(:figures)
    blocks = [60, 64, 1000, 100_000].map { heap.alloc(_1) }
    blocks.first.free

    assert_equal [3, 4, 1], GC.stat_heap(:figures).values_at(:heap_live_slots, :total_allocated_objects,
                                                             :total_freed_objects)
    assert_equal [64, 64], GC.stat_heap("figures_64").values_at(:slot_size, :live_bytes)
    pools = GC.stat_heap(:all).select { |name, _| name.to_s.start_with?("figures") }

    assert_equal %i[figures_64 figures_1024 figures_large], pools.keys
    assert_equal(GC.stat_heap(:figures, :live_bytes), pools.sum { |_, pool| pool[:live_bytes] })
  end

  def test_a_refill_allocates_nothing_and_drops_a_closed_heaps_pools
    assert_equal [0, true, false], ruby_value(<<~RUBY)
      heap = Rockpool::Heap.new(:refilled)
      block = heap.alloc(64)
      all = GC.stat_heap(:all)
      made = Array.new(3) do
        before = GC.stat(:total_allocated_objects)
        GC.stat_heap(:all, all)
        GC.stat(:total_allocated_objects) - before
      end
      listed = all.key?(:refilled_64)
      heap.close
      [made.last, listed, GC.stat_heap(:all, all).key?(:refilled_64)]
    RUBY
  end

  private

  def open_heap(...) = Heap.new(...).tap { @heaps << _1 }
end
