# frozen_string_literal: true

require "test_helper"
require "rockpool/app"
require "rockpool/app/choice"
require "rockpool/top"
require_relative "../support/published_app"

# Reads in this process, where the signatures are checked.
class SnapshotTest < Minitest::Test
  include PublishedApp

  # Only the app's process goes unchecked.
  def preload_env(preload)
    return super unless ENV.key?("RBS_TEST_TARGET")

    { "LD_PRELOAD" => (Rockpool::Native.malloc_path if preload), "RBS_TEST_TARGET" => nil }
  end

  def test_a_process_shows_itself
    child = fork do
      Rockpool.configure(publishing: true, publishing_dir: "#{@dir}/new", app_name: "self")
      Rockpool.track(:job, "Own") { Rockpool.census.to_h && Rockpool.verify }
      pages = [Rockpool::Metrics, Rockpool::Report].map { _1.call("REQUEST_METHOD" => "GET").last.join }
      exit!(pages.all?(/Own/) && Rockpool::App::Choice.find("self").running?)
    rescue Exception => e # rubocop:disable Lint/RescueException
      warn e.full_message
      exit!(false)
    end

    assert_predicate Process.wait2(child).last, :success?
  end

  def test_every_view_shows_the_same_snapshot
    with_process("finish('Shop#buy', 3 << 20); finish('Mail', nil, kind: :job); sleep 1.1", preload: true) do |process|
      fresh = Rockpool::Snapshot.fresh(snapshot.app)
      views = [Rockpool::Metrics.text(fresh), Rockpool::Top::View.new(fresh, height: 24).lines.join,
               Rockpool::Report.render(fresh.app), JSON.generate(fresh.to_h)]

      views.product(["Shop#buy", "Mail", "malloc_", process.pid.to_s]) { |view, text| assert_includes view, text }
    end
  end

  def test_a_process_that_is_asked_an_unknown_question_answers_with_nothing
    with_process("finish('A')") do
      folders = snapshot.app.processes

      assert_equal [""], Rockpool::Publishing::Bell.ask(folders, "weather", timeout: 30).values
      assert_empty Dir["#{folders.first}/*.answer"]
    end
  end

  def test_a_scrape_asks_idle_processes_for_the_next_one
    with_process("finish('A')") do
      app = snapshot.app
      sample = "#{app.processes.first}/sample.json"
      File.write(sample, JSON.generate(JSON.parse(File.read(sample)).merge("sampled_at" => 1.0)))

      assert_in_delta 1.0, Rockpool::Snapshot.latest(app).workers.first.sampled_at
      wait_until("a fresh sample", timeout: 8) { snapshot.workers.first.sampled_at > 1 }
    end
  end
end
