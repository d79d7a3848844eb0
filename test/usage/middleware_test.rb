# frozen_string_literal: true

require_relative "helper"

class MiddlewareTest < Minitest::Test
  include UsageHelper

  PRELUDE = <<~RUBY
    require "rack"
    require "rack/mock"
    $events = []
    Rockpool.subscribe { |kind, endpoint, usage| $events << { kind:, endpoint:, **usage.to_h } }
    def env = Rack::MockRequest.env_for("/secret/path")
    def app(body) = ->(_env) { [200, { "content-type" => "text/plain" }, body] }
    def respond(body) = Rockpool::Middleware.new(app(body)).call(env)
  RUBY

  # Ruby 3.1 crashes if a thread times out while it waits for an autoload.
  def test_a_request_loads_none_of_the_gem
    events, loaded = rack(<<~RUBY)
      Rockpool.configure(warn_objects: 1, publishing: true)
      middleware = Rockpool::Middleware.new(->(_env) { [200, {}, Array.new(9, &:to_s).each] })
      before = $LOADED_FEATURES.dup
      Rack::MockRequest.new(middleware).get("/")
      Rockpool.track(:job, "Job") { Array.new(9, &:to_s) }
      [$events.size, ($LOADED_FEATURES - before).grep(%r{/lib/rockpool/[a-z]})]
    RUBY
    assert_equal [2, []], [events, loaded]
  end

  def test_passes_lint_on_both_sides
    sent, count = rack(<<~RUBY)
      require "rack/lint"
      bodies = [["a", "b"], %w[a b].each, StringIO.new("ab"), Rack::BodyProxy.new(["ab"]) {}]
      sent = bodies.map do |body|
        Rack::MockRequest.new(Rack::Lint.new(Rockpool::Middleware.new(Rack::Lint.new(app(body))))).get("/").body
      end
      [sent, $events.size]
    RUBY

    assert_equal [["ab"] * 4, 4], [sent, count]
  end

  def test_a_body_that_is_called_passes_lint
    sent, figures = rack(<<~RUBY)
      exit(puts("[null]") || true) if Rack.release < "3"
      require "rack/lint"
      body = ->(stream) { Workload.run(50); stream << "ab" }
      _, _, body = Rack::Lint.new(Rockpool::Middleware.new(app(body))).call(env)
      body.call(stream = StringIO.new)
      body.close
      [stream.string, *$events]
    RUBY
    skip "needs Rack 3" unless sent

    assert_equal "ab", sent
    assert_units 50, figures
  end

  def test_a_body_counts_until_it_closes_on_any_thread
    early, (figures, *others) = rack(<<~RUBY)
      Rockpool.config.reclaim = false
      _, _, body = respond(Rack::BodyProxy.new(Enumerator.new { Workload.run(30) }) { Workload.run(20) })
      Workload.run(100)
      Thread.new { body.each {} }.join
      early = $events.size
      2.times { body.close }
      [early, $events]
    RUBY

    assert_equal [0, [], "request", nil], [early, others, figures[:kind], figures[:endpoint]]
    assert_units 50, figures, beside_threads: figures[:objects].nil?
  end

  def test_a_body_responds_to_what_the_original_does
    file, stream = rack(<<~RUBY)
      [File.open("#{__FILE__}"), ->(_stream) {}].map do |original|
        body = respond(original).last
        [%i[each call to_path to_ary].select { body.respond_to?(_1) }, (body.to_path if body.respond_to?(:to_path))]
      end
    RUBY

    assert_equal [%w[each to_path], __FILE__], file
    assert_equal [%w[call], nil], stream
  end

  def test_to_ary_finishes_the_request_unless_it_declines
    counts = rack(<<~RUBY)
      [["a"], nil].map do |parts|
        original = Object.new
        original.define_singleton_method(:to_ary) { parts }
        $events.clear
        respond(original).last.to_ary
        $events.size
      end
    RUBY

    assert_equal [1, 0], counts
  end

  def test_a_body_that_is_closed_before_its_enumerator_is_sent_still_counts
    early, figures, *others = rack(<<~RUBY)
      original = Enumerator.new { Workload.run(50) }
      def original.to_ary = each
      body = respond(original).last
      body.to_ary
      body.close
      early = $events.size
      body.each {}
      [early, *$events]
    RUBY

    assert_equal [0, []], [early, others]
    assert_malloc_units 50, figures
  end

  def test_a_request_that_raises_is_reported
    message, figures, idle = rack(<<~RUBY)
      middleware = Rockpool::Middleware.new(->(_) { Rockpool.endpoint = :boom; Workload.run(20); raise IOError, "no" })
      [(middleware.call(env) rescue $!.message), *$events, Rockpool::Idle.seconds]
    RUBY

    assert_equal %w[no boom], [message, figures[:endpoint]]
    assert_malloc_units 20, figures
    refute_nil idle
  end

  def test_a_body_that_is_never_closed_does_not_stay_in_flight
    during, after = rack(<<~RUBY)
      during = Thread.new { respond([].each).then { Rockpool::Idle.seconds } }.value
      GC.start
      [during, Rockpool::Idle.seconds]
    RUBY

    assert_nil during
    refute_nil after
  end

  def test_faults_in_subscribers_and_loggers_never_fail_a_request
    statuses, later, warnings = rack(<<~RUBY)
      warnings = []
      logger = Object.new
      logger.define_singleton_method(:warn) { warnings << _1; raise IOError }
      Rockpool.config.logger = logger
      Rockpool.subscribe { raise "first\\nline" }
      Rockpool.subscribe { require "no/such/file" }
      later = 0
      Rockpool.subscribe { later += 1 }
      [Array.new(3) { respond([]).first }, later, warnings]
    RUBY

    assert_equal [[200] * 3, 3, 2], [statuses, later, warnings.size]
    assert_includes warnings.first, 'a subscriber failed: RuntimeError: first\nline'
  end

  def test_a_process_that_cannot_start_a_thread_is_still_measured
    assert_equal [200, 1], rack("def Thread.new = raise(ThreadError); [respond([]).first, $events.size]")
  end

  def test_can_be_switched_off
    result = rack("[respond([]).first, $events, Thread.list.size]", env: { "ROCKPOOL_ENABLED" => "Off" })

    assert_equal [200, [], 1], result
  end

  def test_adds_at_most_five_objects
    added = measured(<<~RUBY)
      [["a"], ["a"].each].map do |body|
        app = ->(_env) { [200, {}, body] }
        bare, monitored = [app, Rockpool::Middleware.new(app)].map do |stack|
          serve = -> { stack.call({}).last.then { |sent| sent.each {}; sent.close if sent.respond_to?(:close) } }
          Array.new(2) { Rockpool.measure { 1000.times { serve.call } }.process_objects }.last
        end
        (monitored - bare) / 1000
      end
    RUBY

    assert_operator added.max, :<=, 5
  end

  def test_thresholds_name_the_work_in_one_printable_line
    result = run_ruby(<<~'RUBY')
      Rockpool.configure(warn_growth: "2 MB")
      Rockpool.track(:job, "Small") { Object.new }
      Rockpool.track(:job, "Big\n\e[31m\xFF") { $kept = Array.new(200_000) { Object.new } }
    RUBY

    assert_match(/\A\[rockpool\] job Big\\n\\e\[31m\uFFFD ran while the process grew by \S+ MiB \(limit 2.0 MiB\)\n\z/,
                 result.err.force_encoding(Encoding::UTF_8))
  end

  private

  def rack(code, **options) = measured("#{PRELUDE}#{code}", **options)
end
