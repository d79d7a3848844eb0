# frozen_string_literal: true

require "test_helper"
require_relative "../support/installed_gem"
require_relative "../support/scratch"

# Builds each example gem against the installed gem, and uses it with and without `rockpool exec`.
class ExamplesTest < Minitest::Test
  include InstalledGem
  include Scratch

  # The example comes first: loading it must be enough. Each test defines `make(words)` and `big_one`, of 1 MB.
  EXERCISE = <<~RUBY.freeze
    require ARGV[0]
    abort "loaded from the checkout" if $LOADED_FEATURES.any? { _1.start_with?("#{ROOT}/") }
    require "json"
    require "objspace"
    live = -> { GC.stat_heap(ARGV[0], :live_bytes) }
    words = Array.new(20) { "word\#{_1}" }

    GC.stress = true
    kept = words.reduce(make(20), :<<)
    3.times { make(20) << "garbage" }
    GC.stress = false
    GC.verify_compaction_references(toward: :empty) if GC.respond_to?(:compact)
    Rockpool::Heap.new(ARGV[0]).tap { _1.alloc(64) }.close

    before = live.call
    big = big_one
    growth = live.call - before
    peak = Array.new(600) { big_one && live.call }.max
    puts JSON.generate(malloc: Rockpool.malloc?, found: words.count { kept.include?(_1) }, growth:, peak:,
                       strangers: words.count { kept.include?(_1.upcase) }, memsize: ObjectSpace.memsize_of(big))
  RUBY

  def test_the_c_example
    install "string_set"
    exercise "string_set", <<~RUBY
      TEXT = "x" * 1_000_000
      def make(_) = StringSet.new
      def big_one = StringSet.new << TEXT
    RUBY
  end

  def test_the_rust_example
    install "bloom_filter", warm_cargo_env(scratch)
    exercise "bloom_filter", <<~RUBY
      def make(count) = BloomFilter.new(count * 1000)
      def big_one = BloomFilter.new(800_000)
    RUBY
  end

  private

  def gems = { "GEM_HOME" => scratch("gems"), "GEM_PATH" => installed_gem_home, "RUBYLIB" => nil }

  def install(name, env = {})
    assert_success run_command(*GEM, "build", "#{name}.gemspec", "--output", scratch("example.gem"),
                               chdir: "#{ROOT}/examples/#{name}")
    # With --install-dir, RubyGems looks for dependencies nowhere else.
    assert_success run_command(*GEM, "install", "--local", "--no-document", "--ignore-dependencies", "--install-dir",
                               scratch("gems"), "example.gem", env: gems.merge(env), chdir: scratch, timeout: 600)
  end

  def exercise(name, definitions)
    launchers = { false => [], true => ["#{installed_gem_home}/bin/rockpool", "exec"] }
    launchers.delete(true) unless Rockpool::Native.malloc_replaceable?
    launchers.each do |malloc, launcher|
      result = run_command(*launcher, RbConfig.ruby, "-e", definitions + EXERCISE, name, env: gems, chdir: scratch)
      seen = JSON.parse(assert_success(result), symbolize_names: true)

      assert_equal({ malloc:, found: 20, strangers: 0 }, seen.slice(:malloc, :found, :strangers))
      assert_includes 1_000_000..1_010_000, seen[:growth]
      assert_includes 1_000_000..1_010_000, seen[:memsize]
      assert_operator seen[:peak], :<, 200_000_000, "600 MB of garbage was not collected in time"
    end
  end
end
