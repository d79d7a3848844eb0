# frozen_string_literal: true

# Sidekiq's shape: each of 12 long-lived threads in turn runs a job that builds about 100 MiB, and
# a little of each job lives on.

require "json"
require_relative "../support/kernel_view"
require_relative "../support/measuring"

THREADS = 12
ROWS = 40_000
KEPT_ROWS = 20
IDLE_SECONDS = 4

def job(random)
  rows = Array.new(ROWS) { "x" * (2**random.rand(6.0..13.5)).to_i }
  export = rows.each_slice(100).map { |slice| slice.first(10).join("\n") }
  raise "lost rows" unless export.size == ROWS / 100

  # Emptied, so that a stale pointer on a sleeping thread's stack cannot keep the whole job alive.
  rows.sample(KEPT_ROWS, random:).tap { [rows, export].each(&:clear) }
end

results = Queue.new
inboxes = Array.new(THREADS) { Queue.new }
inboxes.each { |inbox| Thread.new { loop { results << job(inbox.pop) } }.abort_on_exception = true }
GC.start
before = Bench::KernelView.memory["Rss"]

kept = []
seconds = Bench.seconds do
  inboxes.each_with_index do |inbox, index|
    inbox << Random.new(index)
    kept.concat(results.pop)
  end
  GC.start
end
sleep IDLE_SECONDS
held = Bench::KernelView.memory["Rss"] - before
puts JSON.generate(held:, peak: Bench::KernelView.peak_rss, seconds:, kept: kept.size)
