# frozen_string_literal: true

require_relative "configuration"

# Monitoring: what each request, job or block costs in memory.
module Rockpool
  autoload :Units, "#{__dir__}/units"

  class << self
    def config = Configuration.current

    def configure(**settings)
      settings.each { |name, value| config.public_send(:"#{name}=", value) }
      yield config if block_given?
      config
    end

    # Calls the subscriber with the kind, endpoint and Usage of each finished request and job.
    def subscribe(subscriber = nil, &block) = Subscribers.add(subscriber || block)

    def unsubscribe(subscriber) = Subscribers.remove(subscriber)
  end

  Configuration.setting :enabled, :boolean, default: true
end

require_relative "log"
require_relative "subscribers"
require_relative "background"
