# frozen_string_literal: true

require_relative "helper"

class RailsTest < Minitest::Test
  include UsageHelper

  ACTION = "process_action.action_controller"
  MEMORY = /(?:[\d.]+ \w+ malloc, )?(?:\d+ objects, )?(?:[\d.]+ms GC, )?process [+-][\d.]+ \w+/

  def test_requests_and_jobs
    serve do
      check_payload_and_log
      check_streamed_bodies
      check_jobs
      check_failures
      check_endpoint_names
      check_threshold if MALLOC || FOLLOWS_THREADS

      assert_nil @server.get("/show/1")["Server-Timing"]
      assert_equal 2, @server.log.scan("a subscriber's own fault").size, "once for requests and once for jobs"
    end
  end

  def test_server_timing_joins_that_of_rails_and_a_second_middleware_changes_nothing
    serve("SERVER_TIMING" => "1", "TWICE" => "1") do
      assert_equal [ACTION, "request.rockpool"], events("/show/1", 2).keys
      timing = @server.get("/show/200")["Server-Timing"]
      next assert_nil timing if Gem::Specification.find_by_name("railties").version < Gem::Version.new("7")

      assert_match(/#{ACTION};dur=.*, gc\.rockpool;dur=[\d.]+, /o, timing)
      assert_in_epsilon 200 * Workload::OBJECTS, timing[/objects\.rockpool;desc=(\d+)/, 1].to_i, 0.01
    end
  end

  private

  def check_payload_and_log
    { "show" => "WorkController#show", "api" => "ApiController#show" }.each do |path, endpoint|
      events("/#{path}/1", 2)
      events = events("/#{path}/200", 2)

      events.each_value { assert_work 200, _1 }
      assert_equal endpoint, events["request.rockpool"][:endpoint]
      assert_match(/^Completed 200 OK in .*[( ]Memory: #{MEMORY}[ )]/o, @server.log.lines.grep(/Completed/).last)
    end
  end

  def check_streamed_bodies
    %w[stream live].each do |path|
      events("/#{path}/1", 2)

      assert_work 200, events("/#{path}/200", 2)["request.rockpool"]
    end
  end

  def check_jobs
    events("/job/1", 4)
    events = events("/job/200", 4)

    events.each_value { assert_work 200, _1 }
    assert_equal(%w[WorkJob WorkController#job], %w[job request].map { events["#{_1}.rockpool"][:endpoint] })
    assert_match(/Memory of WorkJob \(Job ID: [\h-]+\): #{MEMORY}$/o, @server.log)
  end

  def check_failures
    assert_equal "WorkController#fail", events("/fail/1", 2, status: "500")["request.rockpool"][:endpoint]
    assert_match(/^Completed 500 .*Memory: /, @server.log)
  end

  def check_endpoint_names
    assert_nil events("/no/such/path", 1, status: "404")["request.rockpool"][:endpoint]
    assert_equal "PagesController#action_missing", events("/page", 2)["request.rockpool"][:endpoint]
  end

  def check_threshold
    refute_match(/\(limit/, @server.log)
    events("/show/600", 2)

    assert_match(/^\[rockpool\] request WorkController#show allocated .*\(limit /, @server.log)
  end

  def assert_work(units, figures) = assert_units(units, figures, beside_threads: figures[:objects].nil?)

  def serve(extra = {})
    need_gem "railties"
    skip "Rails 6.1 needs C extensions that this Ruby lacks" if Gem::Specification.find_all_by_name("nokogiri").empty?
    recording do |env, records|
      Servers.puma(File.join(FIXTURES, "rails_app.ru"), env: env.merge(extra)) do |server|
        @server = server
        @records = records
        @seen = 0
        yield
      end
    end
  end

  # The notifications that one request causes, by name.
  def events(path, count, status: "200")
    assert_equal status, @server.get(path).code, -> { @server.log }
    fresh = @records.call(@seen + count).drop(@seen)
    @seen += count

    assert_equal count, fresh.size
    fresh.to_h { [_1[:event], _1] }
  end
end
