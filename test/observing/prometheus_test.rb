# frozen_string_literal: true

require "test_helper"
require "yaml"
require_relative "../support/published_app"

class PrometheusTest < Minitest::Test
  include PublishedApp

  RACKUP = File.join(__dir__, "app.ru")
  MONITORING = File.join(Subprocesses::ROOT, "monitoring")
  VARIABLES = { "$job" => ".+", "$instance" => ".+", "$__rate_interval" => "1m" }.freeze

  def setup = (skip "the signatures are not checked in servers" if ENV.key?("RBS_TEST_TARGET"))

  def test_prometheus_counts_every_request_of_a_forked_puma_and_answers_the_whole_dashboard
    env = { **preload_env(true), **app_env, "ROCKPOOL_PUBLISHING_INTERVAL" => "200ms" }
    Servers.puma(RACKUP, workers: 2, threads: 2, env:, config: "preload_app!") do |puma|
      with_prometheus(puma.port) do
        wait_until("workers that have served nothing") { value("rockpool_processes") == 3 }
        1.upto(3) do |round|
          send_requests(puma, 200)
          wait_until("every request") { value('rockpool_endpoint_calls_total{endpoint="Pages#a"}') == round * 200 }
          kill_workers(puma, round) if round < 3
        end

        assert_equal 600, value('rockpool_endpoint_malloc_bytes_count{endpoint="Pages#a"}')
        assert_in_delta 1_000_000, value('rockpool_endpoint_malloc_bytes_sum{endpoint="Pages#a"}') / 600, 100_000
        assert_equal 1, value('count(rockpool_process_info{role="master"})')
        assert_clean_metrics puma.get("/metrics").body
        assert_no_counter_fell
        assert_dashboard_has_data(puma)
        assert_equal 3, process_folders.size
        refute_match(/WARNING|\[rockpool\]/, puma.log)
      end
    end
  end

  def test_prometheus_reads_odd_names_from_the_command_that_serves
    port = Servers.free_port
    Servers.run(*Subprocesses::ROCKPOOL, "metrics", "--port", port.to_s, env: app_env, port:) do |server|
      server.wait_for_log("Serving http://127.0.0.1:#{port}/metrics")

      assert_equal %w[503 404], [server.get("/metrics").code, server.get("/").code]
      with_process(odd_names_code) do
        with_prometheus(port) do
          series = wait_until("a scrape") { query('rockpool_endpoint_calls_total{kind="job"}').then { _1 if _1.any? } }

          assert_equal ODD_NAMES.values.sort, series.map { _1["metric"]["endpoint"] }.sort
          assert_equal ODD_NAMES.values.sort, query("rockpool_pool_live_bytes").map { _1["metric"]["pool"][..-4] }.sort
        end
      end
    end
  end

  def test_alerts_fire_when_they_should_and_only_then
    assert_includes assert_success(run_command("promtool", "test", "rules", File.join(__dir__, "alerts.yml"))),
                    "SUCCESS"
  end

  private

  def with_prometheus(target)
    scrape = { "job_name" => "app", "static_configs" => [{ "targets" => ["127.0.0.1:#{target}"] }] }
    File.write("#{@dir}/prometheus.yml",
               YAML.dump("global" => { "scrape_interval" => "500ms" }, "scrape_configs" => [scrape]))
    port = Servers.free_port
    Servers.run("prometheus", "--config.file=#{@dir}/prometheus.yml", "--storage.tsdb.path=#{@dir}/data",
                "--web.listen-address=127.0.0.1:#{port}", "--scrape.discovery-reload-interval=100ms", port:) do |server|
      server.wait_for_log("ready to receive web requests")
      @prometheus = server
      yield
    end
  end

  def query(expression)
    response = @prometheus.get("/api/v1/query?#{URI.encode_www_form(query: expression)}")

    assert_equal "200", response.code, "#{expression}: #{response.body}"
    JSON.parse(response.body).dig("data", "result")
  end

  def value(expression) = query(expression).dig(0, "value", 1)&.to_f

  def send_requests(server, count)
    codes = Array.new(4) { Thread.new { Array.new(count / 4) { server.get("/a").code } } }.flat_map(&:value)

    assert_equal ["200"], codes.uniq
  end

  def kill_workers(puma, round)
    Process.kill(:KILL, *puma.worker_pids)
    puma.wait_for_log(/Worker \d+ .*booted/, times: 2 * (round + 1))
  end

  def assert_no_counter_fell
    names = query('{__name__=~"rockpool_.*_(total|count|sum|bucket)"}').map { _1["metric"]["__name__"] }.uniq

    assert_operator names.size, :>, 8
    names.each { |name| assert_equal 0, value("max(resets(#{name}[1h]))") || 0, name }
  end

  # Ruby 3.1 knows a request's objects and GC time only if no other thread ran, so these requests come one by one.
  def assert_dashboard_has_data(puma)
    dashboard = JSON.parse(File.read("#{MONITORING}/grafana-dashboard.json"))
    panels = dashboard["panels"].flat_map { |panel| panel["targets"].map { _1["expr"] } }
    variables = dashboard["templating"]["list"].filter_map do |variable|
      variable["query"].match(/label_values\((.*), (\w+)\)/) { "count(#{_1[1]}) by (#{_1[2]})" }
    end
    alerts = File.read("#{MONITORING}/prometheus-alerts.yml").scan(/rockpool_\w+(?:\{.*?\})?/).uniq

    (panels + variables + alerts).each do |expression|
      wait_until("data for #{expression}") { query(expression.gsub(/\$\w+/, VARIABLES)).any? || !puma.get("/b") }
    end
  end
end
