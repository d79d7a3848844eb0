# frozen_string_literal: true

require "test_helper"

class StatHeapPoolsTest < Minitest::Test
  KEYS = %i[slot_size page_size heap_allocatable_pages heap_eden_pages heap_eden_slots heap_tomb_pages heap_tomb_slots
            heap_live_slots heap_free_slots total_allocated_pages total_freed_pages total_allocated_objects
            total_freed_objects live_bytes resident_bytes total_allocated_bytes total_returned_bytes].freeze

  def on_pools(code) = ruby_value(code, preload: true)

  def test_all_is_rubys_heaps_then_the_pools_in_order
    plain, names, pool = on_pools("[GC.stat_heap.keys, GC.stat_heap(:all).keys, GC.stat_heap(:malloc_64)]")
    pools = names.drop(plain.size)
    sizes = pools[...-1].map { Integer(_1.delete_prefix("malloc_")) }

    assert_equal GC.stat_heap.keys, plain
    assert_equal [plain, "malloc_large"], [names.first(plain.size), pools.last]
    assert_equal sizes.sort.uniq, sizes
    assert_equal [KEYS, 64], [pool.keys, pool[:slot_size]]
  end

  def test_the_pools_add_up_to_their_heap_and_keep_their_invariants
    all, sum = on_pools(<<~RUBY)
      kept = Array.new(5_000) { |i| "x" * (i * 37 % 9_000) } << "x" * 5_000_000
      all, sum = GC.stat_heap(:all), GC.stat_heap(:malloc)
      GC.disable
      2.times { GC.stat_heap(:all, all); GC.stat_heap(:malloc, sum) }
      [all.select { |name, _| name.is_a?(Symbol) }, sum]
    RUBY

    %i[heap_live_slots heap_eden_pages total_allocated_objects live_bytes].each do |key|
      assert_equal sum[key], all.values.sum { _1[key] }, key
    end
    all.each do |name, pool|
      assert_equal pool[:heap_eden_slots], pool[:heap_live_slots] + pool[:heap_free_slots], name
      assert_equal pool[:heap_live_slots], pool[:total_allocated_objects] - pool[:total_freed_objects], name
    end
    assert_operator all[:malloc_large][:live_bytes], :>=, 5_000_000
  end

  def test_every_form_gives_the_same_figures
    forms = on_pools(<<~RUBY)
      GC.disable
      name = GC.stat_heap(:all).keys[-2]
      kept = String.new(capacity: GC.stat_heap(name, :slot_size) - 16)
      [GC.stat_heap(name), GC.stat_heap(name.to_s), GC.stat_heap(name, {}), GC.stat_heap("all")[name],
       #{KEYS}.to_h { [_1, GC.stat_heap(name, _1)] }].map { _1.slice(:slot_size, :heap_live_slots, :live_bytes) }
    RUBY

    assert_equal 1, forms.uniq.size, forms
    assert_operator forms.first[:heap_live_slots], :>=, 1
  end

  def test_a_refill_corrects_any_hash_of_the_same_size
    refills = on_pools(<<~RUBY)
      stale = GC.stat_heap(:malloc_64).transform_values { -1 }
      [stale.dup, stale.to_a.reverse.to_h, stale.transform_keys(slot_size: :mine)].map { GC.stat_heap(:malloc_64, _1) }
    RUBY

    refills.each { assert_equal [64, true], [_1[:slot_size], _1.fetch_values(*KEYS).min >= 0] }
  end

  def test_a_sum_has_no_slot_size_even_in_a_reused_hash
    keys, message = on_pools(<<~RUBY)
      [GC.stat_heap(:malloc, GC.stat_heap(:malloc_64)).keys, (GC.stat_heap(:malloc, :slot_size) rescue $!.inspect)]
    RUBY

    refute_includes keys, "slot_size"
    assert_match(/ArgumentError: unknown key: slot_size/, message)
  end

  def test_bad_calls_name_their_cause
    calls = {
      ":malloc_63" => /ArgumentError.*"malloc_63"/, "'\\xff'" => /ArgumentError.*unknown heap/,
      ":malloc_64, :nope" => /ArgumentError.*unknown key: nope/, ":malloc_64, 'slot_size'" => /TypeError.*non-hash or/,
      ":all, :slot_size" => /TypeError.*non-hash/, ":all, { malloc_64: 1 }" => /TypeError.*entry/,
      ":malloc_64, GC.stat_heap(:malloc_64).freeze" => /FrozenError/,
      ":malloc_64, {}.freeze" => /FrozenError/, ":all, { malloc_64: {}.freeze }" => /FrozenError/
    }
    errors = on_pools("[#{calls.keys.map { "(GC.stat_heap(#{_1}) rescue $!.inspect)" }.join(", ")}]")

    calls.values.zip(errors) { |expected, error| assert_match expected, error }
  end

  def test_a_default_block_may_call_back_or_throw
    assert_equal 64, on_pools(<<~RUBY)
      hash = Hash.new { |_, name| throw :out, GC.stat_heap(:all)[name][:slot_size] if name == :malloc_64 }
      catch(:out) { GC.stat_heap(:all, hash) }
    RUBY
  end

  def test_a_refill_drops_the_pools_of_a_heap_that_is_gone
    kept = on_pools("GC.stat_heap(:all, { gone_64: {}, gone_large: {}, mine: {}, my_64: 1 }).keys.grep(/gone|mine|my/)")

    assert_equal %w[mine my_64], kept
  end

  def test_malloc_without_the_allocator_says_how_to_turn_it_on
    names, *messages = ruby_value(<<~RUBY)
      [GC.stat_heap(:all).keys, *[:malloc, "malloc_64"].map { |name| GC.stat_heap(name) rescue $!.inspect }]
    RUBY

    assert_equal GC.stat_heap.keys, names
    messages.each { assert_match(%r{ArgumentError.*rockpool exec.*rockpool/boot}, _1) }
  end
end
