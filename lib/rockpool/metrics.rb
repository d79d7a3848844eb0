# frozen_string_literal: true

require_relative "viewer"
require_relative "metrics/exposition"
require_relative "metrics/families"

module Rockpool
  # A Rack app that gives Prometheus the figures of all of the app's processes on this host.
  #
  #   mount Rockpool::Metrics => "/metrics"
  module Metrics
    extend Viewer

    CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

    class << self
      def headers = { "content-type" => CONTENT_TYPE }

      def render(app) = text(Snapshot.latest(app))

      def text(snapshot) = Families.new(snapshot).to_s
    end
  end
end
