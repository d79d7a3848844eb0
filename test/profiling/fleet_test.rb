# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"

class FleetTest < Minitest::Test
  include Scratch

  BLOCK = 16 << 20

  def test_go_merges_the_profiles_of_workers_and_the_totals_add_up
    env = { "ROCKPOOL_APP_NAME" => "shop", "ROCKPOOL_APP_VERSION" => "1.2", "ROCKPOOL_PUBLISHING" => "off" }
    assert_success run_ruby(<<~RUBY, preload: true, env:, chdir: scratch)
      (1..3).each do |worker|
        Process.wait(fork do
          kept = Rockpool.track(:job, "Mail\\xFF") { Array.new(worker * 20_000) { "x" * 1000 } }
          Rockpool.profile.write("\#{worker}.pb.gz")
        end)
      end
    RUBY
    paths = Dir[scratch("*.pb.gz")]
    profiles = paths.map { Rockpool::Profile.read(_1) }

    { "inuse_space" => :live_bytes, "alloc_space" => :allocated_bytes }.each do |measure, total|
      top = pprof("-top", "-lines", "-unit=B", "-sample_index=#{measure}", *paths)

      assert_includes top, " of #{profiles.sum(&total)}B total"
      assert_includes top, " -e:3"
    end
    assert_match(/endpoint:.*Mail\\xFF.*host:.*pid:.*service:.*: shop.*version:.*: 1\.2/m, pprof("-tags", *paths))
    assert_equal %w[host pid service version], profiles.first.labels.keys.sort

    pprof("-proto", "-output", scratch("merged"), *paths)
    assert_equal profiles.sum(&:live_bytes), Rockpool::Profile.read(scratch("merged")).live_bytes
  end

  def test_scheduled_profiles_come_at_uneven_times_and_count_each_allocation_once
    figures = ruby_value(<<~RUBY, preload: true, env: { "ROCKPOOL_PROFILE_DIR" => scratch("a/b") })
      kept = "x" * #{BLOCK}
      taken = Queue.new
      Rockpool.configure(on_profile: ->(profile) { taken << profile }, profile_interval: "100ms")
      profiles = Array.new(6) { taken.pop }
      Rockpool.config.profiling = false
      { blocks: profiles.map { [_1.allocated_bytes / #{BLOCK}, _1.live_bytes / #{BLOCK}] },
        waits: profiles.drop(1).map { _1.taken_at - _1.started_at } }
    RUBY
    files = Dir[scratch("a/b/heap-*.pb.gz")]

    assert_equal [[1, 1], *[[0, 1]] * 5], figures[:blocks]
    assert_operator figures[:waits].min, :>, 0.04
    assert_operator figures[:waits].max - figures[:waits].min, :>, 0.002
    assert_operator files.size, :>=, 6
    assert_equal 1, Rockpool::Profile.read(files.first).allocated_bytes / BLOCK
  end

  def test_a_forked_worker_keeps_the_schedule_and_a_failing_callback_is_only_logged
    result = run_ruby(<<~RUBY, preload: true, env: { "ROCKPOOL_PUBLISHING" => "off" })
      taken = Queue.new
      Rockpool.configure(on_profile: ->(_) { (taken << Process.pid) && raise("store is down") }, profile_interval: 0.1)
      Process.wait(fork do
        Rockpool.track(:job, "Mail") { nil }
        2.times { nil until taken.pop == Process.pid }
        puts "delivered"
      end)
    RUBY

    assert_equal "delivered\n", assert_success(result)
    assert_includes result.err, "the on_profile callback failed: RuntimeError: store is down"
  end

  def test_the_folder_keeps_the_newest_profiles_and_all_other_files
    old = Array.new(1000) { write_file(format("heap-20200101T000000.%03dZ-host-1.pb.gz", _1), "") }
    other = write_file("heap-notes.pb.gz", "")
    assert_success run_ruby(<<~RUBY, preload: true, env: { "ROCKPOOL_PROFILE_DIR" => scratch })
      taken = Queue.new
      Rockpool.configure(on_profile: ->(_) { (taken << 1) && sleep }, profile_interval: 0.1)
      taken.pop
    RUBY

    assert_equal([false, true, true], [*old.first(2), other].map { File.exist?(_1) })
  end

  def test_a_damaged_profile_is_read_or_refused_but_never_crashes_the_reader
    code = "$kept = Array.new(5) { 'x' * #{BLOCK} }; Rockpool.profile.write(#{scratch("a").dump})"
    assert_success run_ruby(code, preload: true)
    message = Rockpool::Profile.read(scratch("a")).message
    random = Random.new(1)
    outcomes = Array.new(500) do
      Rockpool::Profile.parse(message.dup.tap { _1.setbyte(random.rand(_1.bytesize), random.rand(256)) }).to_s.class
    rescue Rockpool::Profile::Error => e
      e.class
    end

    assert_equal %w[Rockpool::Profile::Error String], outcomes.uniq.map(&:name).sort
  end

  private

  def pprof(*arguments) = assert_success(run_command("go", "tool", "pprof", *arguments))
end
