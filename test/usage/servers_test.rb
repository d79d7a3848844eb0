# frozen_string_literal: true

require_relative "helper"

class ServersTest < Minitest::Test
  include UsageHelper

  APP = File.join(FIXTURES, "config.ru")
  UNITS = [20, 60, 180, 540].freeze

  def test_threaded_puma
    recording do |env, records|
      Servers.puma(APP, threads: 4, env: env.merge("TOGETHER" => "4")) do |server|
        request_together(server, UNITS)

        assert_records UNITS, records.call(4)
      end
    end
  end

  def test_forked_puma
    recording do |env, records|
      Servers.puma(APP, workers: 2, threads: 4, env:, config: "preload_app!") do |server|
        request_together(server, UNITS * 2)

        assert_records UNITS * 2, records.call(8), alone: :perhaps
        refute_match(/WARNING|rockpool\]/, server.log)
      end
    end
  end

  def test_unicorn
    need_gem "unicorn"
    recording do |env, records|
      Servers.unicorn(APP, workers: 2, env:, config: "preload_app true") do |server|
        request_together(server, UNITS * 2)

        assert_records UNITS * 2, records.call(8), alone: :perhaps
        assert(records.call(8).any? { _1[:objects] })
      end
    end
  end

  def test_sidekiq
    need_gem "sidekiq"
    recording do |env, records|
      Servers.redis do |redis|
        env["REDIS_URL"] = "redis://#{Servers::HOST}:#{redis.port}"
        app = File.join(FIXTURES, "sidekiq_app.rb")
        assert_success run_command(*RUBY, "-r", app, "-e", "#{UNITS}.each { WorkloadJob.perform_async(_1) }", env:)
        Servers.run(*Servers.executable("sidekiq"), "-c", "4", "-r", app, env:) do |sidekiq|
          sidekiq.wait_for_log(/: (done|fail)$/, times: 4)

          assert_records UNITS, records.call(4)
          assert_equal([%w[job WorkloadJob]], records.call(4).map { [_1[:kind], _1[:endpoint].split.first] }.uniq)
          sidekiq.wait_for_log("failed on purpose")
        end
      end
    end
  end

  private

  def request_together(server, units)
    assert_equal ["done"], units.map { |n| Thread.new { server.get("/#{n}").body } }.map(&:value).uniq
  end

  # On Ruby 3.1 a request that happened to run alone has its objects counted.
  def assert_records(units, records, alone: false)
    records = records.sort_by { _1[:endpoint][/\d+/].to_i }

    assert_equal units.size, records.size
    units.sort.zip(records) do |amount, figures|
      assert_units amount, figures, beside_threads: !(alone && figures[:objects])
    end
  end
end
