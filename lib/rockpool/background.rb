# frozen_string_literal: true

module Rockpool
  # The one thread for work off the request's path. Each process starts its own with its first request or job, so a
  # server's master has none and a forked worker needs no hook.
  module Background
    # A block that runs at an interval, or when an IO is readable.
    class Task
      attr_reader :io

      def initialize(block, interval: nil, io: nil)
        @block = block
        @interval = interval
        @io = io
        @last_run = nil
      end

      def run = Log.guard("background work", &@block)

      # Runs the block if it is due, and returns the time at which it next will be, if ever.
      def poll(now)
        @last_run ||= now
        return due_at unless due_at&.<=(now)

        @last_run = now
        run
        due_at
      end

      private

      def due_at
        seconds = @interval.respond_to?(:call) ? @interval.call : @interval
        seconds && (@last_run + seconds)
      end
    end

    @tasks = [].freeze
    @lock = Lock.new
    @thread = nil
    @bell = nil

    class << self
      # `interval` is in seconds, or a callable that returns them. While that returns nil, the task waits for #wake.
      def every(interval, &block) = add(Task.new(block, interval:))

      # The block must read what is waiting.
      def when_readable(io, &block) = add(Task.new(block, io:))

      def cancel(task)
        @lock.synchronize { @tasks = (@tasks - [task]).freeze }
        wake
      end

      # A thread does not survive a fork, so this one check covers every way of forking.
      def start
        return if @thread&.alive?

        @lock.synchronize { @thread = spawn_thread unless @thread&.alive? }
        nil
      end

      # Makes the thread ask each task for its interval again.
      def wake
        @bell.last.write_nonblock(".", exception: false) if @thread&.alive?
        nil
      end

      private

      def add(task)
        @lock.synchronize { @tasks = [*@tasks, task].freeze }
        wake
        task
      end

      def spawn_thread
        @bell&.each(&:close) # These are the parent's.
        @bell = IO.pipe
        # A new thread inherits its creator's interrupt mask, which could keep the process from exiting.
        thread = Thread.new { Thread.handle_interrupt(Object => :immediate) { work } }
        thread.name = "rockpool"
        thread.thread_variable_set(:fork_safe, true) # Puma warns of threads without this mark.
        thread
      end

      def work
        loop { Log.guard("the background thread") { run_once } || sleep(1) }
      end

      def run_once
        due = @tasks.filter_map { |task| Log.guard("background work") { task.poll(now) } }.min
        readable = wait_for_readable(due && [due - now, 0].max)
        @bell.first.read_nonblock(256, exception: false) if readable.include?(@bell.first)
        @tasks.each { |task| task.run if readable.include?(task.io) }
      end

      def wait_for_readable(seconds)
        ios = [@bell.first, *watched]
        Idle.wait { IO.select(ios, nil, nil, seconds) }&.first || []
      rescue IOError, Errno::EBADF
        ios.drop(1).any?(&:closed?) ? [] : raise
      end

      def watched = @tasks.filter_map(&:io).reject(&:closed?)

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
