# frozen_string_literal: true

require "test_helper"
require_relative "../support/both_pools"
require_relative "probing"

class CInterfaceTest < Minitest::Test
  extend BothPools
  include Probing

  INVALID, NO_MEMORY = [Errno::EINVAL, Errno::ENOMEM].map { [0, _1::Errno] }

  in_both_pools "blocks_are_aligned_zeroed_resized_and_counted" do |preload|
    assert_equal({ faults: [], live: 0 }, probe_value(<<~RUBY, preload:))
      heap = open_heap("blocks", 0)
      faults = [0, 1, 17, 1000, 16_400, 16_401, 1 << 20].product([1, 16, 64, 4096, 1 << 21]).reject do |size, alignment|
        plain, placed = fill(alloc(heap, size), size), aligned(heap, alignment, size)
        right = plain % 16 == 0 && placed % alignment == 0 && [plain, placed].all? { usable_size(_1) >= size }
        grown = resize(heap, plain, size * 3)
        right &&= peek(grown, size) == "x" * size && GC.stat_heap(:blocks, :heap_live_slots) == 2
        [resize(heap, grown, 0), placed, resize(heap, 0, size), 0].each { release(_1) }
        blank = zeroed(heap, size, 1)
        (right && peek(blank, size) == "\\0" * size).tap { release(blank) }
      end
      { faults:, live: GC.stat_heap(:blocks, :live_bytes) }
    RUBY
  end

  def test_failures_are_null_and_errno
    assert_equal [[NO_MEMORY] * 5, [INVALID] * 8, "xxxx", 0], probe_value(<<~RUBY)
      heap, most = open_heap("failing", 0), 2**64 - 1
      block = fill(alloc(heap, 4), 4)
      closed = open_heap("closed", 0).tap { release(alloc(_1, 1)) || close_heap(_1) }
      close_heap(0)
      [[alloc(heap, most), zeroed(heap, 2**63, 2), aligned(heap, 64, most), aligned(heap, 2**63, 1),
        resize(heap, block, most)],
       [aligned(heap, 0, 1), aligned(heap, 48, 1), alloc(0, 1), zeroed(0, 1, 1), aligned(0, 16, 1), resize(0, block, 9),
        alloc(closed, 1), open_heap("flagged", 2)],
       peek(block, 4), usable_size(0)]
    RUBY
  end

  def test_names_follow_the_same_rules_as_in_ruby
    assert_equal [[INVALID] * 8, [0, Errno::EMFILE::Errno]], probe_value(<<~RUBY)
      [[nil, "", "a b", "a" * 64, "all", "malloc", "a_64", "a_large"].map { open_heap(_1, 0) },
       Array.new(1023) { open_heap("heap\#{_1}", 0) }.drop_while { _1.is_a?(Integer) }.flatten]
    RUBY
  end

  in_both_pools "stat_agrees_with_stat_heap" do |preload|
    pairs = probe_value(<<~RUBY, preload:, env: { "ROCKPOOL_BACKGROUND_THREAD" => "off" })
      heap = open_heap("figures", 0)
      blocks = [alloc(heap, 64), alloc(heap, 1 << 20), Rockpool::Heap.new(:rubys).alloc(64)]
      %w[figures figures_64 figures_128 figures_large rubys rubys_64].map do |name|
        hash = GC.stat_heap(name).except(:heap_allocatable_pages) # Every malloc may change that one.
        [hash, hash.to_h { |key, _| [key, figure(name, key.name)] }]
      end
    RUBY

    pairs.each { |from_ruby, from_c| assert_equal from_ruby, from_c }
    assert_equal (1 << 20) + 64, pairs.dig(0, 1, :live_bytes)
  end

  in_both_pools "stat_refuses_unknown_names_and_keys" do |preload|
    no_heap, no_key = [Errno::ENOENT, Errno::EINVAL].map { [-1, _1::Errno] }

    assert_equal [[no_heap] * 8, [no_key] * 4, preload ? 64 : no_heap], probe_value(<<~RUBY, preload:)
      open_heap("known", 0)
      close_heap(open_heap("closed", 0))
      [["", "know", "known_65", "known_", "closed", "all", "0", "k" * 1000].map { figure(_1, "live_bytes") },
       [figure("known", "live"), figure("known", "slot_size"), figure(nil, "live_bytes"), figure("known", nil)],
       figure("malloc_64", "slot_size")]
    RUBY
  end

  in_both_pools "clearing_and_closing_drop_every_block" do |preload|
    assert_equal [0, [0, 0, 20_002], 1, 0], probe_value(<<~RUBY, preload:)
      heap = open_heap("arena", 0)
      20_000.times { alloc(heap, _1 % 500) }
      2.times { alloc(heap, 1 << 20) }
      cleared = [clear_heap(heap), GC.stat_heap(:arena).values_at(:live_bytes, :heap_eden_pages, :total_freed_objects)]
      cleared << (alloc(heap, 1) && GC.stat_heap(:arena, :heap_live_slots))
      close_heap(heap)
      cleared << (open_heap("arena", 0) && GC.stat_heap(:arena, :total_allocated_objects))
    RUBY
  end

  in_both_pools "neither_ruby_nor_c_can_drop_the_others_blocks" do |preload|
    assert_equal [[-1, Errno::EBUSY::Errno], "xxxx", 1, "ruby", 2], probe_value(<<~RUBY, preload:)
      heap = open_heap("both", 0)
      ours = fill(alloc(heap, 4), 4)
      rubys = Rockpool::Heap.new(:both)
      dropped = rubys.alloc(4)
      seen = [clear_heap(heap)]
      rubys.close
      seen << peek(ours, 4) << GC.stat_heap(:both, :heap_live_slots)
      kept = Rockpool::Heap.new(:both).alloc(4).tap { _1.write(0, "ruby") }
      close_heap(heap)
      seen << kept.read(0, 4) << GC.stat_heap(:both, :heap_live_slots)
    RUBY
  end

  in_both_pools "only_a_heap_that_reports_brings_on_a_collection" do |preload|
    assert_equal [false, true, true], probe_value(<<~RUBY, preload:)
      def collects?
        GC.start
        before = GC.count
        yield
        3.times { Thread.pass }
        GC.count > before
      end
      silent, reporting = open_heap("silent", 0), open_heap("reporting", 1)
      [collects? { 100.times { alloc(silent, 1 << 20) } }, collects? { 100_000.times { alloc(reporting, 1000) } },
       collects? { alloc_in_native_thread(reporting) }]
    RUBY
  end

  in_both_pools "native_threads_share_a_name_without_the_gvl" do |preload|
    assert_equal [0, [-1, Errno::ENOENT::Errno]],
                 probe_value('[contest(500), figure("contested", "live_bytes")]', preload:)
  end

  in_both_pools "fork_and_exit_while_a_native_thread_opens_and_closes" do |preload|
    assert_equal [true], probe_value(<<~RUBY, preload:)
      contest_forever
      Array.new(40) { Process.wait2(fork { exit!(contest(2).zero?) }).last.success? }.uniq
    RUBY
  end

  def test_misuse_stops_the_process_with_a_message
    {
      "2.times { release(block) }" => /double free/,
      "release(block + 16)" => /invalid pointer/,
      "release(4096)" => /0x1000 is not from a named heap/,
      "2.times { close_heap(heap) }" => /closed more often than it was opened/
    }.each do |misuse, message|
      result = run_ruby(with_probe("heap = open_heap('a', 0); block = alloc(heap, 64); #{misuse}"), rlimit_core: 0)

      assert_match message, result.err.b
      refute_predicate result.status, :success?
    end
  end
end
