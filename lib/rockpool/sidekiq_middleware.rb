# frozen_string_literal: true

module Rockpool
  # Sidekiq server middleware that measures each job.
  class SidekiqMiddleware
    def self.install
      Sidekiq.configure_server do |config|
        config.server_middleware { |chain| chain.prepend(self) }
        Tracking.install
      end
    end

    def call(worker, job, _queue)
      Tracking.install
      wrapped = job["wrapped"]
      return yield if wrapped && measured_by_active_job?

      Tracking.track(:job, wrapped || worker.class.name, job) { |_meter| yield }
    end

    private

    def measured_by_active_job? = defined?(ActiveJob::Base) && ActiveJob::Base.include?(JobMonitoring)
  end
end
