# frozen_string_literal: true

module Rockpool
  class Railtie
    # Names the endpoint, and adds the request's figures to the action's payload and its "Completed" line.
    module Controller
      def self.included(base)
        base.extend(Logging)
        ActionController::Live.prepend(Live)
      end

      private

      def process_action(...)
        Log.guard("naming the endpoint") { Rockpool.endpoint ||= rockpool_endpoint }
        super
      end

      # With action_missing, the action's name may be any text from the URL.
      def rockpool_endpoint
        missing = respond_to?(:action_missing, true) && !self.class.action_methods.include?(action_name)
        "#{self.class.name}##{missing ? "action_missing" : action_name}"
      end

      def append_info_to_payload(payload)
        super
        meter = request.env[Middleware::METER]
        Log.guard("adding to the payload") { payload[:rockpool] = meter.usage.to_h } if meter
      end

      # Rails builds the parentheses of its log line from this.
      module Logging
        def log_process_action(payload)
          messages = super
          figures = payload[:rockpool]
          Log.guard("the log line") { messages << "Memory: #{Usage.describe(figures)}" } if figures
          messages
        end
      end

      # ActionController::Live runs the action on a thread of its own, which may outlast the body.
      module Live
        private

        def new_controller_thread(&action)
          env = request.env
          meter = env[Middleware::METER]
          return super unless meter&.add_part

          super() do
            meter.run { action.call }
          ensure
            Tracking.finish(meter, :request, env)
          end
        end
      end
    end
  end
end
