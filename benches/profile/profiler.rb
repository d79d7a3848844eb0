# frozen_string_literal: true

# Starts the profiler that PROFILER names, and gives its own figures.

require "rockpool"

module BenchProfiler
  SAMPLER = Rockpool.const_get(:Sampler)

  def self.start(name = ENV.fetch("PROFILER"))
    Rockpool.config.profiling = name == "rockpool"
    case name
    when "stackprof"
      require "stackprof"
      # One object in 1,000, with whole stacks: the nearest that it has to a sampled heap profile.
      StackProf.start(mode: :object, interval: 1000, raw: true)
    when "memory_profiler"
      require "memory_profiler"
      MemoryProfiler.start
    end
  end

  # MiB of RSS without garbage or empty pages, and what then goes when profiling is switched off.
  def self.settle
    GC.start
    anonymous, files = resident
    Rockpool.config.profiling = false
    { anonymous:, files:, held: anonymous - resident.first }
  end

  def self.resident
    Rockpool.trim
    File.read("/proc/self/status").scan(/^Rss(?:Anon|File):\s+(\d+)/).map { |(kib)| kib.to_i / 1024.0 }
  end

  def self.figures
    { sampler_seconds: SAMPLER.nanoseconds / 1e9,
      process_seconds: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }
  end
end
