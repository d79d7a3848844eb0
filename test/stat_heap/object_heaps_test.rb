# frozen_string_literal: true

require "test_helper"

class ObjectHeapsTest < Minitest::Test
  ADDED = %i[heap_live_slots heap_free_slots].freeze
  HAS_OWN = RUBY_VERSION >= "3.2"

  # Source, so that the same calls can run in a Ruby without the gem.
  BAD_CALLS = {
    "-1" => ArgumentError, "99" => ArgumentError, "2**40" => RangeError, "2**70" => TypeError, "1.0" => TypeError,
    "false" => TypeError, "{}" => TypeError, "0, :nope" => ArgumentError, "0, :count" => ArgumentError,
    "0, :größe" => ArgumentError, "0, 'slot_size'" => TypeError, "0, 1" => TypeError, "99, 1" => TypeError,
    "99, :heap_live_slots" => ArgumentError, "nil, :slot_size" => TypeError, "nil, []" => TypeError,
    "0, {}.freeze" => FrozenError, "nil, {}.freeze" => FrozenError, "nil, { 0 => {}.freeze }" => FrozenError,
    "0, nil, nil" => ArgumentError
  }.freeze

  def test_lists_only_rubys_heaps_by_index
    heaps = GC.stat_heap

    assert_equal (0...GC::INTERNAL_CONSTANTS.values_at(:HEAP_COUNT, :SIZE_POOL_COUNT).compact.first).to_a, heaps.keys
    assert_equal [Integer], heaps.values.flat_map(&:values).map(&:class).uniq
  end

  def test_every_listed_key_can_be_read_alone
    GC.stat_heap.each do |index, figures|
      assert_equal figures.keys, GC.stat_heap(index).keys
      assert_equal figures[:slot_size], GC.stat_heap(index, :slot_size)
      figures.each_key { assert_kind_of Integer, GC.stat_heap(index, _1) }
    end
  end

  def test_refills_the_same_hashes_and_leaves_other_keys
    heaps = { mine: 1 }

    assert_same heaps, GC.stat_heap(nil, heaps)
    inner = heaps[0]
    inner[:slot_size] = 0
    GC.stat_heap(nil, heaps)

    assert_same inner, heaps[0]
    assert_same inner, GC.stat_heap(0, inner)
    assert_equal [1, GC.stat_heap(0, :slot_size)], [heaps[:mine], inner[:slot_size]]
  end

  def test_heaps_add_up_to_gc_stat
    sums, stat = ruby_value(<<~RUBY)
      kept = Array.new(200_000) { |i| "x" * (i % 300) }.first(20_000)
      GC.start
      heaps, stat = GC.stat_heap, GC.stat
      2.times { GC.stat_heap(nil, heaps); GC.stat(stat) }
      [heaps.values.reduce { |sum, heap| sum.merge(heap) { |_, a, b| a + b } }, stat]
    RUBY
    keys = [:heap_eden_pages, *(ADDED unless RUBY_VERSION.start_with?("3.2"))]

    assert_equal stat.fetch_values(*keys), sums.fetch_values(*keys)
  end

  def test_a_figure_that_cannot_be_known_is_absent
    key = { "3.1" => :heap_eden_slots, "3.2" => :heap_live_slots }.fetch(RUBY_VERSION[0, 3], :resident_bytes)

    refute_includes GC.stat_heap(0), key
    assert_raises(ArgumentError) { GC.stat_heap(0, key) }
  end

  def test_keeps_every_key_and_value_of_rubys_own_method
    skip "Ruby 3.1 has none" unless HAS_OWN
    own, refilled, made = JSON.parse(assert_success(run_command(*RUBY, "-rjson", "-e", <<~RUBY)), symbolize_names: true)
      GC.singleton_class.alias_method :own, :stat_heap
      require "rockpool"
      GC.disable
      own, ours = {}, {}
      2.times { GC.own(nil, own); GC.stat_heap(nil, ours) }
      puts JSON.generate([own, ours, GC.stat_heap])
    RUBY

    assert_equal own, refilled
    assert_equal own[:"0"].keys, made[:"0"].keys.first(own[:"0"].size)
    assert_empty made[:"0"].keys - own[:"0"].keys - ADDED
  end

  def test_bad_calls_raise_what_ruby_raises
    script = BAD_CALLS.keys.map { "(GC.stat_heap(#{_1}) rescue puts [$!.class, $!.message].join(' '))" }.join("\n")
    ours = assert_success(run_ruby(script)).lines(chomp: true)

    assert_equal BAD_CALLS.values.map(&:name), ours.map { _1.split.first }
    return unless HAS_OWN

    assert_success(run_command(*RUBY, "-e", script)).lines(chomp: true).zip(ours) do |own, message|
      assert_operator message, :start_with?, own
    end
  end

  def test_an_entry_that_is_no_hash_is_refused
    [1, false, :slot_size, []].each do |entry|
      assert_match(/entry/, assert_raises(TypeError) { GC.stat_heap(nil, { 0 => entry }) }.message)
    end
  end

  def test_builds_on_a_method_that_another_library_wrapped
    skip "Ruby 3.1 has none" unless HAS_OWN
    output = assert_success(run_command(*RUBY, "-e", <<~RUBY))
      class << GC
        alias own stat_heap
        def stat_heap(name = nil, key = nil) = key == :wrapped ? 7 : own(name, key)
      end
      require "rockpool"
      p [GC.stat_heap(0, :wrapped), GC.stat_heap[0][:slot_size] == GC.own(0, :slot_size)]
    RUBY

    assert_equal "[7, true]\n", output
  end

  def test_another_library_may_have_prepended_a_wrapper
    skip "Ruby 3.1 has none" unless HAS_OWN
    output = assert_success(run_command(*RUBY, "-e", <<~RUBY))
      GC.singleton_class.prepend(Module.new { def stat_heap(...) = super })
      require "rockpool"
      p GC.stat_heap(:all)[0][:slot_size] == GC.stat_heap(0, :slot_size)
    RUBY

    assert_equal "true\n", output
  end

  def test_loading_prints_no_warning
    [false, true].each do |preload|
      result = run_command(*RUBY, "-w", "-rrockpool", "-e", "GC.stat_heap", preload:)

      assert_equal "", assert_success(result) + result.err
    end
  end
end
