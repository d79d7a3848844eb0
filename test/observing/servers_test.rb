# frozen_string_literal: true

require "test_helper"
require_relative "../support/published_app"

class PublishingServersTest < Minitest::Test
  include PublishedApp

  RACKUP = File.join(__dir__, "app.ru")

  def setup = (skip "the signatures are not checked in servers" if ENV.key?("RBS_TEST_TARGET"))

  def test_totals_hold_through_pumas_refork
    Servers.puma(RACKUP, workers: 2, env: app_env, config: "fork_worker 0") do |puma|
      serve(puma, total: 20)
      Process.kill(:URG, puma.pid)
      puma.wait_for_log(/Worker \d+ .*booted/, times: 3)
      serve(puma, total: 40)
    end
  end

  def test_totals_hold_through_pumas_hot_restart_in_the_same_pid
    File.write("#{@dir}/restart.rb", "exec(*#{Servers.executable("puma").inspect}, *ARGV, close_others: false)")
    config = "restart_command '#{RbConfig.ruby} #{@dir}/restart.rb'"
    Servers.puma(RACKUP, env: app_env, config:) do |puma|
      serve(puma, total: 20)
      Process.kill(:USR2, puma.pid)
      puma.wait_for_log("Use Ctrl-C", times: 2)
      serve(puma, total: 40)

      assert_equal [puma.pid], snapshot.workers.map(&:pid)
    end
  end

  def test_unicorns_workers_appear_before_they_serve_and_totals_outlive_them
    skip "Unicorn is built for Debian's Ruby only" unless RbConfig.ruby.start_with?("/usr/bin")
    Servers.unicorn(RACKUP, workers: 2, env: app_env, config: "preload_app true") do |unicorn|
      wait_until("all processes") { app_folders.any? && snapshot.workers.map(&:role).sort == %w[idle idle master] }
      serve(unicorn, total: 20)
      Process.kill(:KILL, *unicorn.worker_pids)
      unicorn.wait_for_log(/worker=\d+ ready/, times: 4)
      serve(unicorn, total: 40)

      assert_includes unicorn.get("/metrics").body, %(calls_total{kind="request",endpoint="Pages#a"} 40\n)
      assert_includes unicorn.get("/report").body, "Pages#a"
    end
  end

  def test_sidekiq_shows_in_the_command_before_and_after_its_jobs
    File.write("#{@dir}/jobs.rb", <<~RUBY)
      require "rockpool"
      Rockpool::SidekiqMiddleware.install
      class ExportJob
        include Sidekiq::Worker
        def perform = nil
      end
      Thread.new do
        sleep 0.02 until File.exist?("#{@dir}/go")
        5.times { ExportJob.perform_async }
      end
    RUBY
    Servers.redis do |redis|
      env = { **app_env, "REDIS_URL" => "redis://#{Servers::HOST}:#{redis.port}" }
      Servers.run(*Servers.executable("sidekiq"), "-r", "#{@dir}/jobs.rb", env:) do
        wait_until("the idle process") { app_folders.any? && snapshot.workers.any? }
        File.write("#{@dir}/go", "")
        wait_until("the jobs") { calls["ExportJob"] == 5 }

        assert_match(/role="jobs".*calls_total\{kind="job",endpoint="ExportJob"\} 5\n/m, output_of("metrics"))
      end
    end
  end

  private

  def serve(server, total:)
    20.times { assert_equal "200", server.get("/a").code }
    wait_until("#{total} requests") { app_folders.any? && calls["Pages#a"] == total }
  end
end
