# frozen_string_literal: true

# Times Rockpool.measure and the Rack middleware beside the reads that autotuner makes around each request.

require "tmpdir"
require_relative "support"
require_relative "../lib/rockpool"

CALLS = Bench.count("CALLS", 50_000)
RUBY = RUBY_VERSION[/\d+\.\d+/]

def gc_reads
  stat = [{}, {}]
  heaps = [{}, {}]
  lambda do
    GC.stat(stat[0])
    GC.stat_heap(nil, heaps[0])
    GC.stat(stat[1])
    GC.stat_heap(nil, heaps[1])
  end
end

# One request, served as a server would.
def request_to(app)
  env = {}
  lambda do
    body = app.call(env)[2]
    body.each(&:itself)
    body.close if body.respond_to?(:close)
  end
end

def objects_each(call) = Rockpool.measure { CALLS.times { call.call } }.process_objects.fdiv(CALLS)

def time(candidates) = Bench.interleave(candidates) { |call| Bench.nanoseconds_each(CALLS) { call.call } }

def measure_row
  samples = time("reads" => gc_reads, "rockpool" => -> { Rockpool.measure { nil } })
  Bench::Row.new(id: "#{RUBY}/measure", title: "Ruby #{RUBY}: measure", unit: "ns", samples:,
                 targets: [Bench::Target.ratio(0.5, of: "reads")])
end

def middleware_rows(kind, body)
  app = ->(_env) { [200, {}, body] }
  bare, monitored = [app, Rockpool::Middleware.new(app)].map { request_to(_1) }
  times = time("reads" => gc_reads, "bare" => bare, "monitored" => monitored)
  added = times["monitored"].zip(times["bare"]).map { |with, without| with - without }
  title = "Ruby #{RUBY}: added by the middleware, #{kind} body"
  [
    Bench::Row.new(id: "#{RUBY}/#{kind}/time", title:, unit: "ns", targets: [Bench::Target.ratio(1, of: "reads")],
                   samples: { "reads" => times["reads"], "rockpool" => added }),
    Bench::Row.new(id: "#{RUBY}/#{kind}/objects", title:, unit: "objects", targets: [Bench::Target.value(5)],
                   samples: { "rockpool" => [(objects_each(monitored) - objects_each(bare)).round(1)] })
  ]
end

Dir.mktmpdir do |dir|
  Rockpool.configure(publishing_dir: dir)
  rows = [measure_row, *middleware_rows("Array", ["a"]), *middleware_rows("streamed", ["a"].to_enum)]
  Bench.report("monitoring", rows)
end
