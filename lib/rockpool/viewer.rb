# frozen_string_literal: true

module Rockpool
  # Makes a module a Rack app that shows the app it is mounted in. The module defines +headers+ and +render(app)+.
  module Viewer
    PLAIN = { "content-type" => "text/plain; charset=utf-8" }.freeze
    COMMON = { "cache-control" => "no-store", "x-content-type-options" => "nosniff" }.freeze

    def call(env)
      verb = env["REQUEST_METHOD"]
      Rockpool.endpoint = name
      status, own_headers, body = %w[GET HEAD].include?(verb) ? view : [405, PLAIN.merge("allow" => "GET, HEAD"), ""]
      [status, { **COMMON, **own_headers, "content-length" => body.bytesize.to_s }, verb == "HEAD" ? [] : [body]]
    end

    private

    def view
      return [200, headers, render(App.current)] if Publishing.start

      [503, PLAIN, "Rockpool is not publishing: the `publishing` setting is off, or the app's log says why.\n"]
    rescue App::Error, SystemCallError, IOError => e
      Log.fault("reading the published figures", e)
      [503, PLAIN, "Rockpool cannot read the published figures: the app's log says why.\n"]
    end
  end
end
