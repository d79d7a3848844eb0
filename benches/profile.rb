# frozen_string_literal: true

# What the heap profile costs, beside other profilers. Name any of: scripts, redmine, calls.

require_relative "support"
require_relative "profile/costs"

suites = ARGV.empty? ? %w[scripts redmine calls] : ARGV
Bench.report("profile", suites.flat_map { Bench::ProfileCosts.new.public_send(_1) })
