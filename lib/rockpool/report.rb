# frozen_string_literal: true

require "digest"
require_relative "figures"
require_relative "viewer"
require_relative "report/page"

module Rockpool
  # A Rack app that shows, on one self-contained page, where the memory of the app's processes on this host is.
  #
  #   mount Rockpool::Report => "/rockpool"
  module Report
    extend Viewer

    # The page needs nothing but its own styles, and the one script whose hash this is.
    POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; " \
             "script-src 'sha256-#{Digest::SHA256.base64digest(FlameGraph::SCRIPT)}'".freeze

    class << self
      def headers = { "content-type" => "text/html; charset=utf-8", "content-security-policy" => POLICY }

      def render(app) = Page.new(Snapshot.fresh(app)).to_s
    end
  end
end
