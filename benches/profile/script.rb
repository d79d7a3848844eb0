# frozen_string_literal: true

# Runs one of the malloc-heavy scripts under a profiler.

require "json"
require_relative "../support/kernel_view"
require_relative "../workloads/scripts/#{ARGV.shift}"
require_relative "profiler"

BenchProfiler.start
before = BenchProfiler.figures
work(Random.new(1))
spent = BenchProfiler.figures.merge(before) { |_, late, early| late - early }
puts JSON.generate(**spent, peak: Bench::KernelView.peak_rss)
$stdout.flush
exit!(0)
