# frozen_string_literal: true

def report_ruby_suite(result)
  tally = result.outcomes.values.grep_v(/\Aended/).tally.map { |outcome, count| "#{count} #{outcome}" }.join(", ")
  lines = result.differences.map { |test, (without, with)| "  #{test}: #{without} without Rockpool, #{with} with it\n" }
  print "#{result.path}: #{tally.empty? ? "no tests ran" : tally}; #{lines.size} differ\n#{lines.join}"
end

def compare_queued(comparison, paths)
  results = []
  while (path = paths.pop)
    report_ruby_suite(results.push(comparison.compare(path)).last)
  end
  results
end

namespace :test do
  desc "Compare Ruby's own tests without and with Rockpool, on Ruby 3.1 or 3.3 (FILES, JOBS, TIMEOUT, QUICK)"
  task ruby_suite: :compile do
    require_relative "../test/ruby_suite/comparison"
    comparison = RubySuiteComparison.new(timeout: Integer(ENV.fetch("TIMEOUT", 600)), quick: ENV.key?("QUICK"))
    patterns = ENV.fetch("FILES", "test/ruby/test_gc.rb").split
    paths = Queue.new(patterns.flat_map { comparison.paths(_1) }.uniq).close
    abort "FILES matches nothing in Ruby's sources" if paths.empty?

    workers = Array.new(Integer(ENV.fetch("JOBS", 1))) { Thread.new { compare_queued(comparison, paths) } }
    results = workers.flat_map(&:value)
    tests = results.sum { _1.outcomes.size - 1 }
    differing = results.sum { _1.differences.size }
    puts "#{tests} tests, #{differing} differ. The logs are in #{RubySuiteComparison::LOGS}."
    abort if tests.zero? || differing.positive?
  end
end
