# frozen_string_literal: true

require_relative "configuration"
require_relative "units"

# Monitoring: what each request, job or block costs in memory.
module Rockpool
  autoload :Middleware, "#{__dir__}/middleware"
  autoload :SidekiqMiddleware, "#{__dir__}/sidekiq_middleware"
  autoload :JobMonitoring, "#{__dir__}/job_monitoring"

  @config = Configuration.current

  class << self
    attr_reader :config

    def configure(**settings)
      settings.each { |name, value| config.public_send(:"#{name}=", value) }
      yield config if block_given?
      config
    end

    # Calls the subscriber with the kind, endpoint and Usage of each finished request and job.
    def subscribe(subscriber = nil, &block) = Subscribers.add(subscriber || block)

    def unsubscribe(subscriber) = Subscribers.remove(subscriber)

    # Measures the block as one :request or :job, and returns its value.
    def track(kind, endpoint) = Tracking.track(kind, endpoint) { |_meter| yield }

    # The name of the request or job that the running thread or fiber works for.
    def endpoint = Meter.current_endpoint

    def endpoint=(name)
      Meter.current_endpoint = name&.to_s
    end

    # What idle reclaim has done in this process.
    def reclaims = Reclaim.totals

    # Runs the block once an app has installed monitoring.
    def on_install(&) = Tracking.on_install(&)
  end

  Configuration.setting :enabled, :boolean, default: true
end

require_relative "log"
require_relative "lock"
require_relative "subscribers"
require_relative "background"
require_relative "usage"
require_relative "tracking"
require_relative "thresholds"
require_relative "reclaim"
require_relative "railtie" if defined?(Rails::Railtie)
