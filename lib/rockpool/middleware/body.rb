# frozen_string_literal: true

module Rockpool
  class Middleware
    # A response body whose work counts toward its request, on whichever thread or fiber the server runs it.
    # It responds to just what the app's body does, because servers choose how to send a body by that.
    class Body
      def self.wrap(body, env, meter)
        (body.respond_to?(:each) ? Enumerated : Body).new(body, env, meter)
      end

      def initialize(body, env, meter)
        @body = body
        @env = env
        @meter = meter
        @closed = @unsent = false
      end

      def close
        return if @closed

        @closed = true
        begin
          @meter.run { @body.close } if @body.respond_to?(:close)
        ensure
          Tracking.finish(@meter, :request, @env)
        end
      end

      def closed? = @closed

      private

      # In Rack 3 this closes a body. But Rails 6 answers nil and Rails 7.2 may answer with an Enumerator, and then
      # the body has yet to be sent. Rack's proxies close it all the same, so the request waits for #each.
      def drain
        parts = @meter.run { @body.to_ary }
        close if parts.is_a?(Array)
        return parts unless parts.is_a?(Enumerator) && respond_to?(:each)

        @unsent ||= @meter.add_part
        to_enum
      end

      def sent
        @unsent = false
        Tracking.finish(@meter, :request, @env)
      end

      def method_missing(name, ...)
        return super unless respond_to_missing?(name)

        name == :to_ary ? drain : @meter.run { @body.__send__(name, ...) }
      end

      def respond_to_missing?(name, _private = false) = name != :to_str && @body.respond_to?(name)

      # The usual kind, with a direct path for the one method that every server calls.
      class Enumerated < Body
        # Passing the block on would make it a Proc, at three objects a request.
        def each
          return to_enum unless block_given?

          begin
            @meter.run { @body.each { |part| yield part } } # rubocop:disable Style/ExplicitBlockArgument
          ensure
            sent if @unsent
          end
        end
      end
    end
  end
end
