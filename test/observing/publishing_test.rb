# frozen_string_literal: true

require "test_helper"
require_relative "../support/published_app"

class PublishingTest < Minitest::Test
  include PublishedApp

  def test_figures_fall_in_inclusive_buckets_and_unknown_ones_are_left_out
    assert_success run_process(<<~RUBY)
      finish("A#a", 16_384, 1001, 0.0)
      finish("A#a", 16_385, nil, 0.0)
      finish("A#a", nil, 1000, 1500.0)
      finish(nil, nil, nil, nil, kind: :job)
    RUBY
    known, unknown = snapshot.endpoints

    assert_equal({ count: 2, sum: 32_769, buckets: [1, 1, *[0] * 8] }, known.malloc_bytes.to_h.except(:bounds))
    assert_equal({ count: 2, sum: 2001, buckets: [1, 1, *[0] * 8] }, known.objects.to_h.except(:bounds))
    assert_equal({ count: 2, sum: 1.5, buckets: [1, *[0] * 8, 1] }, known.gc_seconds.to_h.except(:bounds))
    assert_equal({ kind: "job", name: "(unnamed)", calls: 1 }, unknown.to_h)
  end

  def test_first_requests_go_on_when_one_that_waits_beside_them_is_killed
    assert_equal "finished\n", assert_success(run_process(<<~RUBY))
      gate, requests = Queue.new, []
      Rockpool::App.singleton_class.prepend(Module.new { define_method(:current) { gate.pop; super() } })
      stopped = ->(thread) { Thread.pass until thread.stop?; thread }
      stopped.(Thread.new { Rockpool::Publishing.start; requests.first.kill })
      2.times { requests << stopped.(Thread.new { Rockpool.track(:request, "A#a") {} }) }
      gate.close
      puts "finished" if requests.last.join(5)
    RUBY
  end

  def test_readings_are_whole_and_never_fall_while_writers_are_killed
    code = <<~RUBY
      finish("A#a")
      Thread.new do
        random = Random.new(1)
        60.times do
          pids = Array.new(2) { fork { loop { finish("A#a") } } }
          sleep random.rand(0.01..0.04)
          pids.each { Process.kill(:KILL, _1) && Process.wait(_1) }
        end
        puts "done"
      end
    RUBY
    with_process(code) do |process|
      Array.new(2) { Thread.new { check_readings { process.log.include?("done") } } }.each(&:join)

      assert_operator calls["A#a"], :>, 1000
      assert_equal 1, process_folders.size
    end
  end

  def test_children_count_once_and_their_files_do_not_pile_up_without_a_reader
    assert_success run_process(<<~RUBY)
      finish("Parent")
      3.times { GC.start }
      20.times { Process.wait(fork { 3.times { finish("Child") } && exit!(0) }) }
    RUBY

    assert_operator process_folders.size, :<=, 2
    assert_equal({ "Child" => 60, "Parent" => 1 }, calls)
    assert_equal 0, snapshot.counters["major_gcs"], "the parent's collections were counted by its children"
    assert_empty process_folders
  end

  def test_a_child_does_not_keep_its_parent_in_the_view
    with_process("Process.wait(fork { finish('A'); fork { sleep }; exit!(0) })") do
      assert_equal [[], { "A" => 1 }], [snapshot.workers, calls]
    end
  end

  def test_what_a_serving_process_forks_gets_no_thread
    output = assert_success run_process(<<~RUBY)
      module Puma; Runner = Class.new; end
      Rockpool::Middleware.new(->(_) {})
      Process.wait(fork { p Thread.list.size })
      finish("A")
      Process.wait(fork { p Thread.list.size })
    RUBY

    assert_equal "2\n1\n", output
  end

  def test_a_process_that_daemonizes_publishes_anew
    assert_success run_process("finish('A'); Process.daemon(true, true); finish('A')")

    assert_equal({ "A" => 2 }, calls)
  end

  def test_a_process_that_reads_stays_alive_to_others
    with_process("finish('A'); Rockpool::Snapshot.new(Rockpool::App.current)") do |process|
      assert_equal [process.pid], snapshot.workers.map(&:pid)
    end
  end

  def test_endpoints_are_capped_over_all_processes_and_keep_their_names
    env = { "ROCKPOOL_MAX_ENDPOINTS" => "3" }
    with_process("%w[X Y].each { finish(_1) }", env:) do
      assert_equal({ "X" => 1, "Y" => 1 }, calls)
      assert_success run_process("%w[A A A B B C D E].each { finish(_1) }", env:)

      2.times { assert_equal({ "(other)" => 5, "A" => 3, "X" => 1, "Y" => 1 }, calls) }
    end
  end

  def test_long_names_are_cut
    assert_success run_process("finish('x' * 1_000_000)")

    assert_equal({ "x" * 200 => 1 }, calls)
  end

  def test_only_the_owner_can_reach_the_files
    with_process("File.umask(0); finish('A')") do
      paths = Dir["#{@dir}/**/*"]

      assert_operator paths.size, :>, 5
      assert_empty(paths.reject { |path| File.stat(path).mode.nobits?(0o077) })
    end
  end

  def test_a_home_that_others_could_enter_is_refused
    home = "#{@dir}/rockpool-#{Process.euid}"
    Dir.mkdir("#{@dir}/elsewhere", 0o700)
    File.symlink("#{@dir}/elsewhere", home)

    assert_includes run_process("finish('A')").err, "not a folder that only this user can enter"
    File.delete(home)
    FileUtils.mkdir(home, mode: 0o755)

    assert_includes run_process("finish('A')").err, "not a folder that only this user can enter"
    assert_includes rockpool("top").err, "not a folder that only this user can enter"
    assert_empty Dir["#{@dir}/*/*"]
  end

  def test_apps_are_told_apart_by_folder_and_environment_but_not_by_release
    %w[one/releases/1 one/releases/2 two].each do |folder|
      assert_success run_process("finish('A')", chdir: FileUtils.mkdir_p("#{@dir}/#{folder}").first)
    end
    assert_success run_process("finish('A')", chdir: "#{@dir}/two", env: { "APP_ENV" => "staging" })

    assert_equal 3, app_folders.size
  end

  def test_apps_that_stopped_long_ago_are_removed
    assert_success run_process("finish('A')", env: { "ROCKPOOL_APP_NAME" => "old" })
    old = app_folders
    File.utime(Time.at(0), Time.at(0), *old)
    assert_success run_process("finish('A')")

    assert_equal [1, []], [app_folders.size, app_folders & old]
  end

  def test_nothing_is_published_in_tests_when_off_or_before_any_work
    assert_success run_process("Rockpool.track(:job, 'A') {}", env: { "APP_ENV" => "test" })
    assert_success run_process("Rockpool.track(:job, 'A') {}", env: { "ROCKPOOL_PUBLISHING" => " Off" })
    assert_success run_process("Rockpool::Middleware.new(->(_) {}); abort if Thread.list.size > 1")
    assert_empty app_folders

    assert_success run_process("Rockpool.track(:job, 'A') {}",
                               env: { "APP_ENV" => "test", "ROCKPOOL_PUBLISHING" => "1" })
    assert_equal({ "A" => 1 }, calls)
  end

  def test_a_place_that_cannot_be_written_costs_one_warning
    File.write("#{@dir}/file", "")
    result = run_process("3.times { finish('A') }; puts 'served'", env: { "ROCKPOOL_PUBLISHING_DIR" => "#{@dir}/file" })

    assert_equal "served\n", assert_success(result)
    assert_match(/\A\[rockpool\] this process is missing .*Not a directory.*\n\z/, result.err)
  end

  def test_a_disk_that_is_full_from_the_start_costs_only_the_view
    result = run_process("trap(:XFSZ, 'IGNORE'); Process.setrlimit(:FSIZE, 1000); finish('A'); puts 'served'")

    assert_equal "served\n", assert_success(result)
    assert_includes result.err, "this process is missing"
    assert_equal ["about"], Dir.children(app_folders.first)
  end

  def test_a_disk_that_fills_up_loses_names_but_no_calls
    assert_success run_process("trap(:XFSZ, 'IGNORE'); Process.setrlimit(:FSIZE, 9000); 200.times { finish(_1.to_s) }")

    assert_equal 200, calls.values.sum
    assert_operator calls["(other)"], :>, 100
  end

  def test_a_folder_that_is_swept_away_comes_back
    with_process("finish('A'); Thread.new { loop { finish('A') || sleep(0.02) } }",
                 env: { "ROCKPOOL_PUBLISHING_INTERVAL" => "100ms" }) do |process|
      File.rename(Dir["#{@dir}/rockpool-*"].first, "#{@dir}/swept")
      wait_until("a new folder") { process_folders.any? && calls["A"] }

      assert_equal [process.pid], snapshot.workers.map(&:pid)
    end
  end

  def test_damaged_files_of_one_process_leave_the_others_readable
    with_process("finish('A')") do
      broken = FileUtils.mkdir("#{app_folders.first}/1-0").first
      %w[counts sample.json].each { |name| File.binwrite("#{broken}/#{name}", Random.new(1).bytes(5000)) }

      assert_equal({ "A" => 1 }, calls)
    end
  end

  def test_an_idle_process_stops_sampling_until_it_is_asked
    with_process("finish('A')", env: { "ROCKPOOL_PUBLISHING_INTERVAL" => "100ms" }) do
      parked = wait_until("samples to stop") { snapshot.workers.find { |worker| worker.age > 1 } }

      assert_equal 1, Rockpool::Snapshot.fresh(snapshot.app).workers.size
      wait_until("a fresh sample") { snapshot.workers.first.sampled_at > parked.sampled_at }
    end
  end

  def test_a_process_goes_on_sampling_until_freed_memory_has_gone
    code = "texts = Array.new(50) { 'x' * (1 << 20) }; texts.each(&:clear); finish('A')"
    with_process(code, env: { "ROCKPOOL_PUBLISHING_INTERVAL" => "400ms" }, preload: true) do
      wait_until("a sample without it") { snapshot.total("resident_bytes") < 40 << 20 }

      assert_operator snapshot.total("unreturned_bytes"), :<, 25 << 20
    end
  end

  def test_history_spans_the_whole_life_in_bounded_space
    history = Rockpool::Publishing::History.new(@dir)
    5000.times { |step| history.add({ "resident_bytes" => step << 10 }, 1000.0 + (step * 10)) }
    points = Rockpool::Publishing::History.read(@dir)

    assert_includes 120..240, points.size
    assert_equal [1000.0, { "resident_bytes" => 0 }], points.first
    assert_equal [50_990.0, { "resident_bytes" => 4999 << 10 }], points.last
  end

  private

  def check_readings
    last = 0
    until yield
      endpoint, = snapshot.endpoints
      count = endpoint.calls
      histograms = [endpoint.malloc_bytes, endpoint.objects, endpoint.gc_seconds]

      assert_equal [count, count, count, count * 100, count * 10],
                   histograms.map(&:count) + histograms.first(2).map(&:sum)
      assert_operator count, :>=, last
      last = count
    end
  end
end
