# frozen_string_literal: true

require "test_helper"
require "rockpool/top"
require_relative "../support/published_app"

# Reads in this process, where the signatures are checked.
class SnapshotTest < Minitest::Test
  include PublishedApp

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
