# frozen_string_literal: true

require_relative "helper"

class ReclaimTest < Minitest::Test
  include UsageHelper

  # Of a 100 MiB export. Ruby 3.4 frees its last object pages too slowly to be worth the collections.
  KEPT_MIB = RUBY_VERSION.start_with?("3.4") ? 25 : 10

  # `settle` returns once the background thread has judged an idle process, so that no test depends on a sleep.
  PRELUDE = <<~RUBY
    Rockpool.config.reclaim_after = 0.02
    def export = Thread.new { Rockpool.track(:job, "Export") { ("x" * (64 << 20)).size } }.join
    def ticks(count)
      ticks = Queue.new
      task = Rockpool::Background.every(0.02) { ticks << 1 }
      count.times { ticks.pop }
      Rockpool::Background.cancel(task)
    end
    def settle
      ticks(2) while Rockpool::Reclaim.instance_variable_get(:@armed)
      ticks(2)
      Rockpool.reclaims[:count]
    end
  RUBY

  def test_collects_once_for_each_new_growth
    counts, collections, returned = reclaiming(<<~RUBY)
      before = Rockpool.track(:job, "Outer") { export; GC.stat(:major_gc_count) }
      counts = [settle]
      collections = GC.stat(:major_gc_count) - before
      Rockpool.track(:job, "Small") {}
      counts << settle
      export
      [counts << settle, collections, Rockpool.reclaims[:returned_bytes]]
    RUBY

    assert_equal [[1, 1, 2], 1], [counts, collections]
    assert_in_epsilon 128 << 20, returned, 0.1
  end

  def test_memory_that_stays_live_is_collected_only_once
    counts = reclaiming(<<~RUBY)
      Array.new(3) { Rockpool.track(:job, "Cache") { $cache ||= "x" * (64 << 20) }; settle }
    RUBY

    assert_equal [1, 1, 1], counts
  end

  def test_waits_for_work_in_flight
    counts = reclaiming("[Rockpool.track(:job, 'Long') { export; ticks(10); Rockpool.reclaims[:count] }, settle]")

    assert_equal [0, 1], counts
  end

  def test_leaves_a_disabled_gc_alone
    assert_equal [0, 0, true], reclaiming("GC.disable; n = GC.count; export; [settle, GC.count - n, GC.enable]")
  end

  def test_is_off_when_asked_and_without_the_allocator
    assert_equal 0, reclaiming("export; settle", env: { "ROCKPOOL_RECLAIM" => "false" })
    assert_equal 0, reclaiming("export; settle", preload: false)
  end

  def test_a_child_forked_beside_a_request_reclaims_for_itself
    status = reclaiming(<<~RUBY)
      export
      settle
      busy = Thread.new { Rockpool.track(:job, "Long") { sleep } }
      Thread.pass until busy.stop?
      Process.wait2(fork { export; exit!(settle) }).last.exitstatus
    RUBY

    assert_equal 1, status
  end

  def test_an_idle_puma_worker_shrinks_after_each_kind_of_export
    skip "needs /proc" unless File.exist?("/proc/self/status")
    env = preload_env(true).merge("ROCKPOOL_RECLAIM_AFTER" => "200ms")
    Servers.puma(File.join(FIXTURES, "export.ru"), workers: 1, env:) do |server|
      pid = server.get("/").body
      resident = -> { File.read("/proc/#{pid}/status")[/RssAnon:\s*(\d+)/, 1].to_i << 10 }
      before = resident.call
      %w[/text /rows].each do |path|
        assert_equal "200", server.get(path).code
        wait_until("the worker to shrink after #{path}") { resident.call < before + (KEPT_MIB << 20) }
      end
    end
  end

  private

  def reclaiming(code, preload: true, **options) = ruby_value("#{PRELUDE}#{code}", preload:, **options)
end
