# frozen_string_literal: true

module Rockpool
  # The start and end of every request and job, whichever integration sees it. No fault here reaches the work.
  module Tracking
    EVENTS = { request: "request.rockpool", job: "job.rockpool" }.freeze

    @config = Rockpool.config
    @notifying = false
    @installed = false
    @install_hooks = []

    class << self
      # A Meter, or nil if the work is to run unmeasured.
      def start
        return unless @config.enabled

        begin
          Reclaim.arm
          Background.start
        rescue *Log::FAULTS => e
          Log.fault("starting the background thread", e)
        end
        Meter.start
      rescue *Log::FAULTS => e
        Log.fault("starting to measure", e)
      end

      # Finishes one part of the work. After the last, tells everyone.
      # `subject` is the Rack env or the job.
      def finish(meter, kind, subject)
        usage = meter.finish_part or return
        endpoint = meter.endpoint
        Subscribers.publish(kind, endpoint, usage)
        Thresholds.check(kind, endpoint, usage)
        notify(kind, endpoint, usage, subject) if @notifying
        nil
      rescue *Log::FAULTS => e
        Log.fault("reporting a #{kind}", e)
      end

      # Yields the Meter, or nil, to a block that does the whole work.
      def track(kind, endpoint, subject = nil)
        raise ArgumentError, "the kind is :request or :job, not #{kind.inspect}" unless EVENTS.key?(kind)
        return yield nil unless (meter = start)

        meter.run do
          Rockpool.endpoint = endpoint
          yield meter
        end
      ensure
        finish(meter, kind, subject) if meter
      end

      # Called when an app has chosen to be monitored.
      def install
        # Looking for a constant that is not there is too slow to repeat with each request.
        @notifying ||= defined?(ActiveSupport::Notifications) ? true : false
        return if @installed

        @installed = true
        @install_hooks.each { |hook| Log.guard("installing", &hook) }.clear
        nil
      end

      def on_install(&hook)
        @installed ? hook.call : @install_hooks << hook
        nil
      end

      private

      def notify(kind, endpoint, usage, subject)
        return unless ActiveSupport::Notifications.notifier.listening?(EVENTS[kind])

        payload = { **usage.to_h, endpoint:, usage:, (kind == :job ? :job : :env) => subject }
        ActiveSupport::Notifications.instrument(EVENTS[kind], payload)
      end
    end
  end
end
