# frozen_string_literal: true

# Loads the benchmarks only when one is run, and reports their errors without a backtrace.
benchmark = lambda do |&work|
  require_relative "../benches/allocators"
  $stdout.sync = true
  work.call
rescue Bench::Error => e
  abort e.message
end

build_rockpool = lambda do
  Rake::Task[:compile].invoke if Bench.list("ALLOCATORS", ["rockpool"]).include?("rockpool") && !ENV.key?("LIBRARY")
end

desc "Measure Rockpool against other mallocs (ROWS, ALLOCATORS, ROUNDS, REQUESTS, LIBRARY: see docs/benchmarks.md)"
task :bench do
  benchmark.call do
    build_rockpool.call
    Bench::Allocators.run
  end
end

desc "Check Redmine's answers, memory and pool figures under `rockpool exec puma` (REQUESTS=1000)"
task redmine: :compile do
  benchmark.call do
    require_relative "../benches/redmine_check"
    abort "Redmine missed a target" if Bench::RedmineCheck.run.any?(&:missed?)
  end
end

namespace :bench do
  desc "Record the malloc traces that are not yet in the cache"
  task(:traces) { benchmark.call { Bench::Traces.names.each { |name| puts Bench::Traces.path(name) } } }

  desc "Print the sizes that a trace asks for (TRACE=redmine)"
  task(:histogram) { benchmark.call { puts Bench::Traces.histogram(ENV.fetch("TRACE", "redmine").strip.downcase) } }

  desc "Fit more size classes to some traces, and judge them on the others"
  task(classes: :compile) { benchmark.call { puts Bench::ClassFit.report } }

  desc "Write the latest results of `rake bench` into docs/"
  task(:publish) { benchmark.call { Bench::Manual.publish(Bench::Allocators.results.rows) } }
end

namespace :lint do
  desc "Run rustfmt and clippy on the native benchmarks"
  task :benches do
    manifest = %w[--manifest-path benches/native/Cargo.toml]
    sh "cargo", "fmt", "--all", "--check", *manifest
    sh "cargo", "clippy", *manifest, *%w[--locked --workspace --target-dir target/benches -- -D warnings]
  end
end

task lint: "lint:benches"
