# frozen_string_literal: true

require "test_helper"
require_relative "../support/published_app"

class MetricsTest < Minitest::Test
  include PublishedApp

  def test_one_text_adds_up_all_processes
    with_process("finish('A#a', 100, 5000, 0.0)") do |first|
      with_process("finish('A#a', 70_000, 7000, 30.0)") do |second|
        lines = output_of("metrics").lines(chomp: true)
        labels = 'kind="request",endpoint="A#a"'
        expected = ["processes 2", %(process_info{pid="#{first.pid}",role="web"} 1),
                    %(process_info{pid="#{second.pid}",role="web"} 1), "endpoint_calls_total{#{labels}} 2",
                    %(endpoint_malloc_bytes_bucket{#{labels},le="65536"} 1),
                    %(endpoint_malloc_bytes_bucket{#{labels},le="262144"} 2), "endpoint_objects_sum{#{labels}} 12000",
                    %(endpoint_gc_seconds_bucket{#{labels},le="+Inf"} 2), "endpoint_gc_seconds_sum{#{labels}} 0.03"]

        assert_empty expected.map { "rockpool_#{_1}" } - lines
      end
    end
  end

  def test_without_the_allocator_its_figures_are_absent
    with_process("Rockpool.track(:job, 'A') {}") do
      text = output_of("metrics")

      assert_clean_metrics text
      assert_includes text, "rockpool_object_heap_pages{"
      refute_match(/malloc|pool_(live|res)|returned/, text.gsub("rockpool_", ""))
    end
  end

  def test_odd_names_stay_text
    with_process(odd_names_code, preload: true) do
      text = output_of("metrics", env: { "LC_ALL" => "C" })

      assert_clean_metrics text
      refute_match(/[^\n\P{Cc}]/, text)
    end
  end

  def test_the_rack_apps_pass_lint
    answers = ruby_value(<<~RUBY, env: app_env)
      require "rack"
      [Rockpool::Metrics, Rockpool::Report].product(%w[GET HEAD POST]).map do |app, verb|
        response = Rack::MockRequest.new(app).request(verb, "/", lint: true)
        [response.status, response.body[0, 6]]
      end
    RUBY

    assert_equal [[200, "# HELP"], [200, ""], [405, ""], [200, "<!DOCT"], [200, ""], [405, ""]], answers
  end

  def test_the_rack_app_fails_the_scrape_when_nothing_is_published
    status, _, body = ruby_value("Rockpool::Metrics.call('REQUEST_METHOD' => 'GET')",
                                 env: { **app_env, "ROCKPOOL_PUBLISHING" => "off" })

    assert_equal 503, status
    assert_includes body.first, "not publishing"
  end

  def test_the_server_outlasts_silent_and_senseless_clients
    port = Servers.free_port
    with_process("finish('A')") do
      Servers.run(*Subprocesses::ROCKPOOL, "metrics", "--port", port.to_s, env: app_env, port:) do |server|
        server.wait_for_log("Serving")
        TCPSocket.open(Servers::HOST, port) do |_silent|
          answer = TCPSocket.open(Servers::HOST, port) { |client| client.write("\xFF\r\n\r\n") && client.read }

          assert_match(%r{\AHTTP/1.1 400 }, answer)
          assert_includes server.get("/metrics?a=b").body, "rockpool_processes 1"
        end
        assert_includes rockpool("metrics", "--port", port.to_s).err, "in use"
      end
    end
  end

  def test_bad_addresses_are_refused
    [%w[--port 70000], ["--bind", " "]].each { |flags| assert_equal 2, rockpool("metrics", *flags).status.exitstatus }
  end
end
