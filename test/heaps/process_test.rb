# frozen_string_literal: true

require "test_helper"
require_relative "../support/both_pools"

# Ruby's heaps among the collector, threads, Ractors and forks, with and without the pools serving malloc.
class HeapProcessTest < Minitest::Test
  extend BothPools

  in_both_pools "dropped_blocks_are_collected_in_time" do |preload|
    peaks = ruby_value(<<~RUBY, preload:)
      heap = Rockpool::Heap.new(:dropped)
      room = Array.new(500_000) { Object.new }.size # So that Ruby never collects for want of object slots.
      GC.start
      [1 << 20, 10_000].map { |size| ((1 << 30) / size).times.map { heap.alloc(size) && heap.size }.max }
    RUBY

    peaks.each { assert_operator _1, :<, 200 << 20 }
  end

  in_both_pools "blocks_keep_their_heap_through_stress_and_compaction" do |preload|
    assert_equal [*"0".."9", "Rockpool::Heap::FreedError"], ruby_value(<<~RUBY, preload:)
      GC.stress = true
      blocks = Array.new(10) { |i| Rockpool::Heap.new(:"kept\#{i}").alloc(1).tap { _1.write(0, i.to_s) }.resize(99) }
      GC.stress = false
      GC.verify_compaction_references(toward: :empty) if GC.respond_to?(:compact)
      late = Rockpool::Heap.new(:late).alloc(1).tap(&:free)
      [*blocks, late].map { |block| block.read(0, 1) rescue $!.class }
    RUBY
  end

  in_both_pools "threads_and_ractors_cannot_corrupt_a_heap" do |preload|
    assert_equal [0, true], ruby_value(<<~RUBY, preload:)
      Warning[:experimental] = false
      def churn(seed)
        heaps = [Rockpool::Heap.new(:raced)]
        blocks = Array.new(16) { heaps[0].alloc(1) }
        Array.new(3) do |thread|
          Thread.new(Random.new(seed * 3 + thread)) do |random|
            5000.times do
              index = random.rand(16)
              case random.rand(100)
              when 0 then heaps[0].tap { heaps[0] = Rockpool::Heap.new(:raced) }.close
              when 1..5 then Thread.pass
              when 6..15 then blocks[index].free
              when 16..30 then blocks[index].resize(random.rand(1..40_000))
              when 31..60 then blocks[index] = heaps[0].alloc(random.rand(1..40_000))
              when 61..80 then blocks[index].write(0, (index + 1).chr)
              else [0, index + 1].include?(blocks[index].read(0, 1).ord) or raise "another block's byte"
              end
            rescue Rockpool::Heap::Error
              next
            end
          end
        end.each(&:join)
        heaps[0].close
      end
      watcher = Rockpool::Heap.new(:raced)
      ractors = Array.new(2) { Ractor.new(_1) { |seed| churn(seed) } }
      churn(2)
      ractors.each { _1.respond_to?(:value) ? _1.value : _1.take }
      [GC.stat_heap(watcher.name, :live_bytes), Rockpool.verify]
    RUBY
  end

  in_both_pools "a_forked_child_has_its_own_copy" do |preload|
    assert_equal [true, "parent", 10_000], ruby_value(<<~RUBY, preload:)
      heap = Rockpool::Heap.new(:forked)
      blocks = Array.new(10_000) { heap.alloc(1000).tap { _1.write(0, "parent") } }
      Process.wait(fork do
        inherited = blocks[0].read(0, 6)
        blocks.first(5000).each { _1.write(0, "child") && _1.free }
        fresh = heap.alloc(1000)
        live = GC.stat_heap(:forked, :heap_live_slots)
        heap.close
        exit [inherited, live, Rockpool::Heap.new(:forked).alloc(1).size, Rockpool.verify] == ["parent", 5001, 1, true]
      end)
      [$?.success?, blocks[0].read(0, 6), GC.stat_heap(:forked, :heap_live_slots)]
    RUBY
  end

  in_both_pools "a_closed_heaps_memory_goes_back_while_the_process_sleeps" do |preload|
    assert_operator ruby_value(<<~RUBY, preload:, env: { "ROCKPOOL_DECAY" => "50ms" }), :>=, 60 << 20
      heap = Rockpool::Heap.new(:purged)
      blocks = Array.new(8192) { heap.alloc(8192) }
      before = Rockpool.stats[:total_returned_bytes]
      heap.close
      600.times { Rockpool.stats[:total_returned_bytes] - before < 60 << 20 ? sleep(0.05) : break }
      Rockpool.stats[:total_returned_bytes] - before
    RUBY
  end

  def test_blocks_count_towards_a_requests_bytes
    assert_includes 5_000_000..5_100_000, ruby_value(<<~RUBY, preload: true)
      heap = Rockpool::Heap.new(:counted)
      Rockpool.measure { 5.times { heap.alloc(1_000_000) } }.malloc_bytes
    RUBY
  end

  def test_only_heaps_that_are_kept_use_up_the_names
    assert_equal [3000, 1022, "1022 heaps are open, which is the most there can be"], ruby_value(<<~RUBY)
      dropped = Array.new(3000) { Rockpool::Heap.new("dropped\#{_1}").name }.size
      kept = []
      begin
        loop { kept << Rockpool::Heap.new("kept\#{kept.size}") }
      rescue Rockpool::Heap::Error => error
        [dropped, GC.stat_heap(:kept0) && kept.size + 3000.times.count { GC.stat_heap("dropped\#{_1}") rescue false }, error.message]
      end
    RUBY
  end

  def test_running_out_of_memory_raises_and_changes_nothing
    skip "only Linux enforces the limit" unless RUBY_PLATFORM.include?("linux")

    assert_equal [%w[NoMemoryError NoMemoryError], "rock", 4], ruby_value(<<~RUBY)
      heap = Rockpool::Heap.new(:hungry)
      block = heap.alloc(4).tap { _1.write(0, "rock") }
      Process.setrlimit(:DATA, 4 << 30)
      errors = [-> { heap.alloc(8 << 30) }, -> { block.resize(8 << 30) }].map do |attempt|
        attempt.call
      rescue NoMemoryError => error
        error.class
      end
      [errors, block.read(0, 4), heap.size]
    RUBY
  end
end
