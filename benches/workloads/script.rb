# frozen_string_literal: true

# Runs one of scripts/, each of which defines +work+, and prints its answer and what it cost.

require "json"
require_relative "../support/kernel_view"
require_relative "scripts/#{ARGV.shift}"

answer = work(Random.new(1))
puts JSON.generate(answer:, peak: Bench::KernelView.peak_rss, gc_count: GC.count)
