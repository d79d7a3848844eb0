# frozen_string_literal: true

module Rockpool
  # Measures the jobs of the ActiveJob class that includes it. The Railtie includes it in ActiveJob::Base.
  module JobMonitoring
    def self.included(_base) = Tracking.install

    def perform_now(...)
      Tracking.track(:job, self.class.name, self) do |meter|
        @_rockpool_meter = meter
        super
      ensure
        @_rockpool_meter = nil
      end
    end

    private

    # ActiveJob does not show the payload to the block, so the figures go into a hash that is already there.
    def instrument(operation, payload = {}, &block)
      return super unless operation == :perform && (meter = @_rockpool_meter)

      figures = {}
      super(operation, payload.merge(rockpool: figures)) do |*arguments|
        block&.call(*arguments)
      ensure
        Log.guard("reporting a job") { rockpool_report(figures.merge!(meter.usage.to_h)) }
      end
    end

    def rockpool_report(figures)
      logger&.info { Log.printable("Memory of #{self.class.name} (Job ID: #{job_id}): #{Usage.describe(figures)}") }
    end
  end
end
