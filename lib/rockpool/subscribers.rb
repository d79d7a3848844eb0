# frozen_string_literal: true

module Rockpool
  # Those who hear of each finished request and job. The list is replaced, never changed, so reading takes no lock.
  module Subscribers
    @all = [].freeze
    @lock = Lock.new

    class << self
      def add(subscriber)
        raise ArgumentError, "a subscriber is a block or responds to call" unless subscriber.respond_to?(:call)

        @lock.synchronize { @all = [*@all, subscriber].freeze }
        subscriber
      end

      def remove(subscriber)
        @lock.synchronize { @all = @all.reject { |other| other.equal?(subscriber) }.freeze }
        nil
      end

      # Every request runs this, and a while loop spares it a call from C into a block.
      def publish(kind, endpoint, usage)
        all = @all
        index = -1
        while (subscriber = all[index += 1])
          begin
            subscriber.call(kind, endpoint, usage)
          rescue *Log::FAULTS => e
            Log.fault("a subscriber", e)
          end
        end
      end
    end
  end
end
