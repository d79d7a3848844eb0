# frozen_string_literal: true

# What monitoring costs in Redmine, with the allocator and default settings.

require "net/http"
require_relative "../support"

REQUESTS = Bench.count("REQUESTS", 300)
ALLOCATOR = Bench::Allocator["rockpool"]
GEMFILE = [Bench::Redmine::ROCKPOOL_GEM].freeze

def stopwatch(server) = JSON.parse(Net::HTTP.get("127.0.0.1", "/stopwatch", server.port))

def share_row
  initializers = { "stopwatch.rb" => File.read("#{__dir__}/stopwatch.rb") }
  Bench::Redmine.new(gemfile: GEMFILE, initializers:).serve(:threaded, allocator: ALLOCATOR) do |server|
    server.request(REQUESTS / 5)
    before = stopwatch(server)
    server.request(REQUESTS)
    spent = stopwatch(server).merge(before) { |_, late, early| late - early }
    check_log(server)
    share = 100 * (spent["requests"] + spent["background"]) / spent["process"]
    Bench::Row.new(id: "redmine/share", title: "Redmine: CPU time inside monitoring", unit: "%", details: spent,
                   samples: { "rockpool" => [share] }, targets: [Bench::Target.value(1)])
  end
end

def check_log(server)
  log = [server.log, *Dir["#{server.folder}/**/log/*.log"].map { File.read(_1) }].join.scrub
  line = log[/Completed 200 .*Memory: .* malloc.*/] or raise Bench::Error, "Redmine's log shows no memory figures"
  warn line
end

def whole_row
  apps = { "without" => Bench::Redmine.new, "rockpool" => Bench::Redmine.new(gemfile: GEMFILE) }
  samples = Bench.interleave(apps, rounds: Bench.count("ROUNDS", 3)) do |app|
    app.serve(:threaded, allocator: ALLOCATOR) { _1.measure(requests: REQUESTS, idle_seconds: 0)[:cpu_ms] }
  end
  Bench::Row.new(id: "redmine/whole", title: "Redmine: CPU time of a request", unit: "ms", samples:)
end

parts = { "share" => method(:share_row), "whole" => method(:whole_row) }
Bench.report("monitoring", (ARGV.empty? ? parts.values : parts.fetch_values(*ARGV)).map(&:call))
