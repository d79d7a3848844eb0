# frozen_string_literal: true

require_relative "../rockpool" unless defined?(Rockpool::Tracking)
require "rails/railtie"

module Rockpool
  # Installs monitoring in a Rails app.
  class Railtie < Rails::Railtie
    autoload :Controller, "#{__dir__}/railtie/controller"
    autoload :ServerTiming, "#{__dir__}/railtie/server_timing"

    config.rockpool = Rockpool.config

    # Inside the executor, so that subscribers may use the database and the app's own constants.
    initializer "rockpool.requests" do |app|
      app.config.middleware.insert_after ActionDispatch::Executor, Middleware
      timed = app.config.respond_to?(:server_timing) && app.config.server_timing
      app.config.middleware.insert_after Middleware, ServerTiming if timed
    end

    initializer "rockpool.controllers" do
      ActiveSupport.on_load(:action_controller) { include Controller }
    end

    initializer "rockpool.jobs" do
      ActiveSupport.on_load(:active_job) { include JobMonitoring }
    end

    config.after_initialize do
      Rockpool.config.logger ||= Rails.logger
      SidekiqMiddleware.install if defined?(Sidekiq.configure_server)
    end
  end
end
