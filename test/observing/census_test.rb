# frozen_string_literal: true

require "test_helper"

class CensusTest < Minitest::Test
  def test_a_census_agrees_with_the_counters_and_sees_holes
    found = ruby_value(<<~RUBY, preload: true)
      GC.disable
      texts = Array.new(30_000) { "x" * 3000 }
      texts.each_with_index { |text, index| text.clear if index % 4 > 0 }
      large = "x" * (40 << 20)
      census = Rockpool.census
      pool = census.pools.find { _1.slot_size && _1.slot_size > 3000 && _1.live_slots >= 7500 }
      { census: census.to_h, pool: pool.to_h, counted: GC.stat_heap(:"malloc_\#{pool.slot_size}"),
        live_bytes: GC.stat_heap(:malloc, :live_bytes), coarse: census.map(cells: 10).to_h }
    RUBY
    census, pool, counted = found.values_at(:census, :pool, :counted)

    assert_in_delta counted[:heap_live_slots], pool[:live_slots], 20
    assert_in_delta found[:live_bytes], census[:live_bytes], 1 << 20
    assert_equal pool[:pages], pool[:pages_by_fullness].sum
    assert_operator pool[:pages_by_fullness][1..3].sum, :>, pool[:pages] * 0.9
    assert_operator census[:pools].find { _1[:slot_size].nil? }[:live_bytes], :>=, 40 << 20
    assert_equal %i[probe start walk merge], census[:phases].keys

    [census[:map], found[:coarse]].each { assert_in_delta census[:live_bytes], _1[:cells].sum(&:first), 1 << 20 }
    assert_equal 10, found[:coarse][:cells].size
  end

  def test_walks_hold_while_other_threads_allocate_and_fork
    assert ruby_value(<<~RUBY, preload: true)
      require "zlib"
      kept = Array.new(50_000) { "x" * 4000 }
      Array.new(2) { Thread.new { loop { Zlib.deflate("x" * rand(200_000)); kept[rand(kept.size)] = "y" * rand(9000); Thread.pass } } }
      Thread.new { loop { Rockpool.census } }
      Array.new(100) { Rockpool.verify }.all? && Array.new(5) { Process.wait2(fork { exit!(Rockpool.verify) }).last }.all?(&:success?)
    RUBY
  end

  def test_without_pools_a_census_is_empty
    assert_equal [0, [], [], 1, true], ruby_value(<<~RUBY)
      census = Rockpool.census
      [census.pages, census.pools, census.map.cells, census.workers, Rockpool.verify]
    RUBY
  end

  def test_counts_must_be_positive_integers
    [0, -1].each do |bad|
      assert_match(/workers must be a positive/, assert_raises(ArgumentError) { Rockpool.census(workers: bad) }.message)
      assert_raises(ArgumentError) { Rockpool.census.map(cells: bad) }
    end
    assert_operator Rockpool.census(workers: 10**30).workers, :>=, 1
  end
end
