# frozen_string_literal: true

require "io/wait"
require "json"
require "open3"
require "tmpdir"

module Soak
  # Runs the worker, and fails if it dies, says anything, stalls or grows.
  class Supervisor
    class Failure < StandardError; end

    ROOT = File.expand_path("../../..", __dir__)
    TICK = 0.25
    # A longer tick was spent stopped, as by Ctrl-Z, and does not count.
    LONGEST_TICK = 1.0
    PATIENCE = 180
    # The last quarter's median memory over the third's.
    MOST_GROWTH = 1.05

    def initialize(seconds:, env:, log: $stdout)
      @seconds = seconds
      @env = env
      @log = log
      @elapsed = 0
      @memory = []
      @turns = {}
      @progress = Hash.new(0).merge!("the worker" => 0)
    end

    # Answers with the turns that each activity took.
    def run
      Dir.mktmpdir do |folder|
        env = { "ROCKPOOL_PUBLISHING_DIR" => folder, "ROCKPOOL_DECAY" => "200ms", **@env }
        Open3.popen2e(env, RbConfig.ruby, "-I#{ROOT}/lib", "#{__dir__}/worker.rb") do |input, output, worker|
          supervise(input, output, worker)
          finish(input, output, worker)
        ensure
          Process.kill(:KILL, worker.pid) if worker.alive?
        end
      end
      @turns
    end

    def check_memory
      quarters = @memory.group_by { |time, _| (time * 4 / @seconds).floor }.values.first(4)
      medians = quarters.map { |samples| samples.map(&:last).sort[samples.size / 2] }
      @log.puts "Median MiB in each quarter: #{medians.map { _1.round(1) }.join(", ")}"
      raise Failure, "memory grew in the second half" if medians[3] > medians[2] * MOST_GROWTH
    end

    private

    def supervise(input, output, worker)
      while @elapsed < @seconds || @turns.empty? || @turns.value?(0)
        input.puts
        tick until output.wait_readable(0)
        note(output.gets, output)
        @memory << [@elapsed, File.read("/proc/#{worker.pid}/status")[/RssAnon:\s*(\d+)/, 1].to_i / 1024.0]
        report if (@memory.size % 100).zero?
      end
      report
    end

    def finish(input, output, worker)
      input.close
      tick until output.wait_readable(0)
      said = output.read
      raise Failure, "#{worker.value}\n#{said}" unless said.empty? && worker.value.success?
    end

    def note(line, output)
      raise Failure, "the worker ended or spoke:\n#{line}#{last_words(output)}" unless line&.start_with?("{")

      turns = JSON.parse(line)
      turns.each { |name, count| @progress[name] = @elapsed if count != @turns[name] }
      @progress["the worker"] = @elapsed
      @turns = turns
    end

    def last_words(output)
      sleep 2
      output.read_nonblock(8000, exception: false).then { _1 if _1.is_a?(String) }
    end

    def tick
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      sleep TICK
      length = Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
      @elapsed += length if length <= LONGEST_TICK
      name, since = @progress.min_by(&:last)
      raise Failure, "#{name} made no progress for #{PATIENCE} s" if @elapsed - since > PATIENCE
    end

    def report
      @log.puts "#{@elapsed.round} s, #{@memory.last.last.round} MiB, #{@turns.map { _1.reverse.join(" ") }.join(", ")}"
      @log.flush
    end
  end
end
