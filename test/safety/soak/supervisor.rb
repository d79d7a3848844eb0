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
    # The last quarter's median memory at rest over the third's.
    MOST_GROWTH = 1.05

    def initialize(seconds:, env:, rests: 60, log: $stdout)
      @seconds = seconds
      @rests = rests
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
          supervise(input, output)
          finish(input, output, worker)
        ensure
          Process.kill(:KILL, worker.pid) if worker.alive?
        end
      end
      @turns
    end

    def check_memory
      grown = @memory.first.keys.select do |unit|
        medians = @memory.map { _1[unit] }.each_slice(@rests / 4).map { _1.sort[_1.size / 2] }
        @log.puts "Median #{unit} at rest in each quarter: #{medians.join(", ")}"
        medians[3] > medians[2] * MOST_GROWTH
      end
      raise Failure, "memory grew in the second half, in #{grown.join(" and ")}" if grown.any?
    end

    private

    def supervise(input, output)
      @rests.times do
        due = @elapsed + @seconds.fdiv(@rests)
        ask(input, output, "turns") while @elapsed < due || @turns.empty? || @turns.value?(0)
        @memory << ask(input, output, "rest").fetch("resting")
        report
      end
    end

    def ask(input, output, order)
      input.puts(order)
      tick until output.wait_readable(0)
      line = output.gets
      raise Failure, "the worker ended or spoke:\n#{line}#{last_words(output)}" unless line&.start_with?("{")

      JSON.parse(line).tap { note_progress(_1.fetch("turns")) }
    end

    def finish(input, output, worker)
      input.close
      tick until output.wait_readable(0)
      said = output.read
      raise Failure, "#{worker.value}\n#{said}" unless said.empty? && worker.value.success?
    end

    def note_progress(turns)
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
      figures = [*@memory.last, *@turns].map { _1.reverse.join(" ") }
      @log.puts "#{@elapsed.round} s, #{figures.join(", ")}"
      @log.flush
    end
  end
end
