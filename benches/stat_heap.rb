# frozen_string_literal: true

# Times each form of GC.stat_heap beside Ruby's own method, in one process: rake bench:stat_heap

require_relative "support"

abort "Ruby #{RUBY_VERSION} has no GC.stat_heap to compare with" unless GC.respond_to?(:stat_heap)
GC.singleton_class.alias_method :own_stat_heap, :stat_heap
require_relative "../lib/rockpool/core"

# Compiles the call into a bare loop, since a block would cost as much as the fastest forms do.
# Ruby's heaps and malloc's pools change between rounds, but not within one.
def timer(method, arguments, hash, calls, keys: 1)
  source = "->(hash) { i = 0; while i < #{calls} do GC.#{method}(#{arguments}); i += 1 end }"
  run = RubyVM::InstructionSequence.compile(source).eval
  -> { Bench.seconds { run.call(hash) } * 1e9 / calls / keys }
end

def row(title, unit, limit, ruby:, rockpool:)
  samples = Bench.interleave({ "ruby" => ruby, "rockpool" => rockpool }, rounds: Bench.count("ROUNDS", 21), &:call)
  Bench::Row.new(id: "#{RUBY_VERSION}/#{title}", title:, unit:, samples:,
                 targets: limit ? [Bench::Target.ratio(limit, of: "ruby")] : [])
end

def same_form(arguments, calls, title: "(#{arguments})")
  timers = { ruby: :own_stat_heap, rockpool: :stat_heap }.transform_values do |method|
    timer(method, arguments, block_given? ? yield(method) : {}, calls)
  end
  row(title, "ns", 1.2, **timers)
end

def key_count(answer) = answer.is_a?(Hash) ? answer.sum { |_, value| key_count(value) } : 1

# Each side is [arguments, an answer to them].
def per_key(ours, rubys, calls, limit: 1.0)
  row("(#{ours[0]}) beside (#{rubys[0]})", "ns/key", limit,
      ruby: timer(:own_stat_heap, *rubys, calls, keys: key_count(rubys[1])),
      rockpool: timer(:stat_heap, *ours, calls, keys: key_count(ours[1])))
end

rows = [
  same_form("", 4_000),
  same_form("0", 20_000),
  same_form("nil, hash", 4_000),
  same_form("0, hash", 20_000),
  same_form("nil, hash", 4_000, title: "(nil, hash), hash from ()") { |method| GC.public_send(method) },
  same_form("0, :heap_eden_pages", 200_000)
]

if Rockpool.malloc?
  heap = GC.own_stat_heap(0)
  rows += [
    per_key([":malloc_64, :heap_eden_pages", 0], ["0, :heap_eden_pages", 0], 200_000),
    per_key([":malloc_64, :heap_live_slots", 0], ["0, :heap_eden_slots", 0], 200_000),
    per_key([":malloc_64", GC.stat_heap(:malloc_64)], ["0", heap], 20_000),
    per_key([":malloc_64, hash", GC.stat_heap(:malloc_64)], ["0, hash", heap], 20_000),
    # Most figures change with every call, which is the slowest refill.
    per_key(["i.even? ? :malloc_64 : :malloc_80, hash", GC.stat_heap(:malloc_64)], ["i & 1, hash", heap], 20_000),
    per_key([":malloc, hash", GC.stat_heap(:malloc)], ["0, hash", heap], 2_000, limit: nil),
    per_key([":all, hash", GC.stat_heap(:all)], ["nil, hash", GC.own_stat_heap], 500)
  ]
end

Bench.report("stat_heap", rows)
