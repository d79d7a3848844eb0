# frozen_string_literal: true

require "test_helper"
require_relative "leaky"

class SamplingTest < Minitest::Test
  BLOCK = 16 << 20
  JITS = [[], *([["--yjit", "--yjit-call-threshold=2"]] if defined?(RubyVM::YJIT))].freeze

  JITS.each do |flags|
    suffix = "_with_yjit" if flags.any?

    define_method("test_each_site_is_estimated_within_a_tenth_at_its_own_line#{suffix}") do
      output = assert_success(run_command(*RUBY, *flags, "#{__dir__}/known_sites.rb", preload: true))
      sites = JSON.parse(output)

      assert_equal 8, sites.size
      sites.each { |name, site| assert_in_epsilon site["bytes"], site["estimate"] || 0, 0.1, name }
    end

    define_method("test_it_survives_sampling_almost_every_allocation#{suffix}") do
      env = { "ROCKPOOL_PROFILE_SAMPLE_BYTES" => "200" }
      result = run_command(*RUBY, *flags, "#{__dir__}/torture.rb", LeakyExtension.path, env:, preload: true)

      assert_match(/^#{Regexp.escape(__dir__)}.torture.rb:\d+$/, assert_success(result))
      assert_includes result.out, "(other Ractor)"
    end
  end

  def test_a_sample_has_its_line_library_pool_and_endpoint
    sites = big_sites(<<~RUBY)
      module Shop; def self.sell = Leaky.with_malloc(#{BLOCK}); end
      Rockpool.track(:request, "Carts#show") { Shop.sell }
      Rockpool.track(:job, "Mail") { Leaky.with_xmalloc(#{BLOCK + 1}) }
      KEPT = "x" * #{BLOCK + 2}
    RUBY

    assert_equal [["-e:1", "Shop.sell", "Carts#show", "leaky.so"], ["-e:3", "block in <main>", "Mail", "leaky.so"],
                  ["-e:4", "<main>", nil, "ruby"]], sites.map { _1.values_at(:place, :function, :endpoint, :library) }
    assert_equal [["malloc_large", 1]], sites.map { _1.values_at(:pool, :live_count) }.uniq
  end

  def test_code_without_the_gvl_and_native_threads_get_their_native_caller
    sites = big_sites("Leaky.without_gvl(#{BLOCK}); Leaky.in_native_thread(#{BLOCK})")

    assert_equal [["leaky_lose in leaky.so", "leaky.so", 2]], sites.map { _1.values_at(:place, :library, :live_count) }
  end

  def test_a_freed_block_is_allocated_but_not_live_even_after_compaction
    allocated, live = ruby_value(<<~RUBY, preload: true)
      blocks = Array.new(5) { "x" * #{BLOCK} }
      GC.compact
      blocks.first(3).each(&:clear)
      Rockpool.profile.by(:place)["-e:1"].to_h.values_at(:allocated_bytes, :live_bytes).map { _1 / #{BLOCK} }
    RUBY

    assert_equal [5, 2], [allocated, live]
  end

  def test_a_child_holds_its_parents_blocks_but_counts_only_its_own_allocations
    output = assert_success(run_ruby(<<~RUBY, preload: true))
      blocks = Array.new(3) { "x" * #{BLOCK} }
      Process.wait(fork do
        blocks.last.clear
        blocks << "y" * #{BLOCK * 4}
        p Rockpool.profile.then { [_1.allocated_bytes, _1.live_bytes] }.map { _1 / #{BLOCK} }
      end)
    RUBY

    assert_equal "[4, 6]\n", output
  end

  def test_memory_is_bounded_and_no_bytes_are_lost_however_many_stacks_and_blocks
    figures = ruby_value(<<~'RUBY', preload: true, env: { "ROCKPOOL_PROFILE_SAMPLE_BYTES" => "100" })
      sampler = Rockpool.const_get(:Sampler)
      def wander(path) = path == 1 ? "x" * 999 :
        path.odd? ? wander(path >> 1) :
        wander(path >> 1)
      most = 0
      kept = Array.new(100_000) do |index|
        most = [most, sampler.footprint].max if index % 100 == 0
        wander(index * 2_654_435_761 % (1 << 24) + (1 << 24))
      end
      { most:, **Rockpool.profile.by(:place)["-e:2"].to_h }
    RUBY

    assert_operator figures[:most], :<, 2.5 * (1 << 20)
    assert_in_epsilon 100_000_000, figures[:allocated_bytes], 0.02
    assert_in_epsilon 100_000_000, figures[:live_bytes], 0.1
  end

  def test_sampling_is_not_counted_against_the_code_and_keeps_nothing_alive
    figures = ruby_value(<<~'RUBY', preload: true, env: { "ROCKPOOL_PROFILE_SAMPLE_BYTES" => "1" })
      Owner = Class.new
      counts = Array.new(300) do |index|
        object = Owner.new
        object.instance_eval("def make#{index} = String.new(capacity: 5000)")
        maker = object.method("make#{index}")
        Rockpool.config.profiling = false
        GC.disable
        unsampled = Array.new(2) { Rockpool.measure(&maker) }.last
        Rockpool.config.profiling = true
        String.new(capacity: 1 << 20)
        Array.new(2) { Rockpool.measure(&maker) }.map { [_1.objects - unsampled.objects, _1.malloc_count - unsampled.malloc_count] }
      end
      GC.enable
      2.times { GC.start }
      { extra: counts.flatten(1).tally.max_by(&:last), alive: ObjectSpace.each_object(Owner).count }
    RUBY

    assert_equal [0, 0], figures[:extra].first
    # Ruby's own tables grow in about ten of the 600.
    assert_operator figures[:extra].last, :>, 570
    assert_operator figures[:alive], :<, 10
  end

  def test_it_says_why_there_is_no_profile
    code = "Rockpool.profile rescue [$!.class.name, $!.message]"

    assert_match(/Profile::Error.*rockpool exec/, ruby_value(code).join)
    assert_match(/`profiling`.*is off/, ruby_value(code, preload: true, env: { "ROCKPOOL_PROFILING" => " Off" }).last)
    assert_match(/is off/, ruby_value("Rockpool.config.enabled = false; #{code}", preload: true).last)
  end

  private

  def big_sites(code)
    ruby_value(<<~RUBY, preload: true).sort_by { _1[:place] }
      require #{LeakyExtension.path.dump}; #{code}
      Rockpool.profile.sites.select { _1.live_bytes >= #{BLOCK} }.map { _1.to_h.merge(place: _1.place) }
    RUBY
  end
end
