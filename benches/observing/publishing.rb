# frozen_string_literal: true

require "rockpool"
require_relative "../support"
require_relative "../support/allocator"
require_relative "../support/commands"
require_relative "../support/debian"
require_relative "../support/kernel_view"
require_relative "../support/redmine"

# What publishing costs a process in time and memory.
module PublishingBench
  # Prints nanoseconds for each job, then anonymous and shared-memory KiB.
  JOBS = <<~RUBY
    names = Array.new(100) { "Things\#{_1}Job".freeze }
    run = -> { names.each { |name| Rockpool.track(:job, name) {} } }
    run.call
    sleep 0.5
    2.times { GC.start }
    memory = File.read("/proc/self/status").scan(/^Rss(?:Anon|Shmem):\\s*(\\d+)/).sum { _1.first.to_i }
    start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
    1000.times { run.call }
    puts (Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - start) / 100_000, memory
  RUBY

  class << self
    def jobs
      samples = Bench.interleave({ "off" => "off", "rockpool" => "on" }) do |publishing|
        output = Bench.run(RbConfig.ruby, "-I#{Bench::ROOT}/lib", "-rrockpool", "-e", JOBS,
                           env: { **environment, "ROCKPOOL_PUBLISHING" => publishing })
        %i[time memory].zip(output.split.map(&:to_f)).to_h
      end
      [[:time, "An empty job", "ns"], [:memory, "A process with 100 endpoints", "KiB"]].map do |key, title, unit|
        Bench::Row.new(id: "publishing/#{key}", title:, unit:, samples: Bench.pluck(samples, key))
      end
    end

    def redmine
      app = Bench::Redmine.new(gemfile: [Bench::Redmine::ROCKPOOL_GEM], env: environment,
                               initializers: { "clock.rb" => File.read("#{__dir__}/redmine_clock.rb") })
      recording, background, all = app.serve(:threaded, allocator: Bench::Allocator["rockpool"]) { spent(_1) }
      warn "of #{all.round(1)} s: #{(recording * 1e3).round(1)} ms counting, #{(background * 1e3).round(1)} ms sampling"
      Bench::Row.new(id: "publishing/redmine", title: "Share of Redmine's CPU", unit: "%",
                     samples: { "rockpool" => [100 * (recording + background) / all] },
                     targets: [Bench::Target.value(1)])
    end

    private

    def environment = { "ROCKPOOL_PUBLISHING_DIR" => Rockpool.config.publishing_dir }

    def spent(server)
      server.request(40)
      before = clocks
      server.request(Bench.count("REQUESTS", 400))
      clocks.zip(before).map { |late, early| late - early }
    end

    def clocks
      folders = Rockpool::App.all.flat_map(&:processes)
      Rockpool::Publishing::Bell.ask(folders, "clock", timeout: 30).values.fetch(0).split.map(&:to_f)
    end
  end
end

Dir.mktmpdir("publishing", Rockpool::App::Home::MEMORY) do |folder|
  Rockpool.configure(publishing_dir: folder)
  Bench.report("publishing", [*PublishingBench.jobs, PublishingBench.redmine])
end
