# frozen_string_literal: true

require_relative "../rockpool" unless defined?(Rockpool::Tracking)
require_relative "middleware/body"

module Rockpool
  # Measures each request of a Rack app, until its body is closed.
  class Middleware
    # The request's Meter, in the Rack env.
    METER = "rockpool.meter"

    def initialize(app)
      @app = app
      Tracking.install
    end

    def call(env)
      return @app.call(env) unless (meter = start(env))

      env[METER] = meter
      response = meter.run { @app.call(env) }
      return response unless streams?(response)

      streaming = [response[0], response[1], Body.wrap(response[2], env, meter)]
    ensure
      Tracking.finish(meter, :request, env) if meter && !streaming
    end

    private

    # Rails adds this middleware by itself, and config.ru may well add it again.
    def start(env) = (Tracking.start unless env[METER]&.running? || env.frozen?)

    # A plain Array has no work left to do.
    def streams?(response)
      return false unless response.is_a?(Array) && (body = response[2])

      !body.instance_of?(Array) || body.respond_to?(:close)
    end
  end
end
