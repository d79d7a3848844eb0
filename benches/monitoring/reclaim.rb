# frozen_string_literal: true

# A Redmine worker's PSS before a request that builds a large export, and 15 idle seconds after it.

require "net/http"
require_relative "../support"

EXPORT_MIB = Bench.count("EXPORT_MIB", 500)
IDLE_SECONDS = 15
EXPORTS = <<~RUBY.freeze
  require #{File.expand_path("../../test/usage/fixtures/exports", __dir__).dump}
  Rails.application.routes.prepend do
    get "/export/:kind", to: ->(env) { [200, {}, [Exports.public_send(File.basename(env["PATH_INFO"]), #{EXPORT_MIB}).to_s]] }
  end
RUBY

def export(server, kind)
  before = server.memory["Pss"]
  Net::HTTP.start("127.0.0.1", server.port, nil, read_timeout: 120) { _1.get("/export/#{kind}").value }
  deadline = Bench.now + IDLE_SECONDS
  peak = server.memory["Pss"]
  sleep [deadline - Bench.now, 0].max
  samples = { "before" => [before], "after the request" => [peak], "rockpool" => [server.memory["Pss"]] }
  Bench::Row.new(id: "reclaim/#{kind}", title: "PSS #{IDLE_SECONDS} s after #{EXPORT_MIB} MiB of #{kind}", unit: "MiB",
                 samples:, targets: [Bench::Target.ratio(1.1, of: "before")])
end

app = Bench::Redmine.new(gemfile: [Bench::Redmine::ROCKPOOL_GEM], initializers: { "exports.rb" => EXPORTS })
app.serve(:threaded, allocator: Bench::Allocator["rockpool"]) do |server|
  server.request(60)
  sleep 6 # The warm-up's own garbage is reclaimed first, so that it does not flatter the result.
  Bench.report("monitoring", %w[text rows].map { export(server, _1) })
end
