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
        @closed = false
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

      # In Rack 3 this closes a body. Rails 6 answers nil, and its body has yet to be sent.
      def drain
        parts = @meter.run { @body.to_ary }
        unsent = parts.nil?
        parts
      ensure
        close unless unsent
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

          @meter.run { @body.each { |part| yield part } } # rubocop:disable Style/ExplicitBlockArgument
        end
      end
    end
  end
end
