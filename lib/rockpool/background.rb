# frozen_string_literal: true

module Rockpool
  # The one thread for periodic work. Each process starts its own with its first request or job, so a server's
  # master has none and a forked worker needs no hook.
  module Background
    # A block and when it is next due.
    class Task
      def initialize(interval, block)
        @interval = interval
        @block = block
        @last_run = nil
      end

      # Runs the block if it is due, and returns the time at which it next will be.
      def poll(now)
        @last_run ||= now
        if now >= @last_run + seconds
          @last_run = now
          Log.guard("periodic work", &@block)
        end
        @last_run + seconds
      end

      private

      def seconds = @interval.respond_to?(:call) ? @interval.call : @interval
    end

    @tasks = [].freeze
    @lock = Mutex.new
    @changed = ConditionVariable.new
    @thread = nil

    class << self
      # `interval` is in seconds, or a callable that returns them.
      def every(interval, &block)
        Task.new(interval, block).tap { |task| change { [*@tasks, task] } }
      end

      def cancel(task) = change { @tasks - [task] }

      # A thread does not survive a fork, so this one check covers every way of forking.
      def start
        return if @thread&.alive?

        @lock.synchronize { @thread = spawn_thread unless @thread&.alive? }
        nil
      end

      private

      def change
        @lock.synchronize do
          @tasks = yield.freeze
          @changed.signal
        end
        nil
      end

      def spawn_thread
        # A new thread inherits its creator's interrupt mask, which could keep the process from exiting.
        thread = Thread.new { Thread.handle_interrupt(Object => :immediate) { loop { run_due_tasks } } }
        thread.name = "rockpool"
        thread.thread_variable_set(:fork_safe, true) # Puma warns of threads without this mark.
        thread
      end

      def run_due_tasks
        tasks = @tasks
        due = tasks.filter_map { |task| Log.guard("periodic work") { task.poll(now) } }.min
        @lock.synchronize { @changed.wait(@lock, due && [due - now, 0].max) if tasks.equal?(@tasks) }
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
