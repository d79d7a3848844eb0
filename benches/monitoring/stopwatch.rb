# frozen_string_literal: true

# A Rails initializer that adds up the CPU time spent in monitoring. Two runs of a whole app differ by more than 1%,
# so they cannot show a cost below that. The stopwatch's own clock reads count against monitoring.
module Stopwatch
  @seconds = 0.0

  class << self
    def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

    # Runs the block with this thread's stopwatch running or stopped.
    def with(running)
      was_running = switch(running)
      yield
    ensure
      switch(was_running)
    end

    def switch(running)
      since = Thread.current.thread_variable_get(:stopwatch)
      now = cpu
      @seconds += now - since if since
      Thread.current.thread_variable_set(:stopwatch, running && now)
      since ? true : false
    end

    def totals
      id = Thread.list.find { _1.name == "rockpool" }.native_thread_id
      { requests: @seconds, background: File.read("/proc/self/task/#{id}/schedstat").to_i / 1e9,
        process: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }
    end
  end

  # Goes on each side of Rockpool's middleware: the outer one starts the stopwatch, and the inner one stops it.
  Layer = Struct.new(:app, :running) do
    def call(env)
      return [200, {}, [JSON.generate(Stopwatch.totals)]] if env["PATH_INFO"] == "/stopwatch"

      status, headers, body = Stopwatch.with(running) { app.call(env) }
      [status, headers, Body.new(body, running)]
    end
  end

  Body = Struct.new(:body, :running) do
    def each(&block) = Stopwatch.with(running) { body.each { |part| Stopwatch.with(!running) { block.call(part) } } }

    def close = Stopwatch.with(running) { body.close if body.respond_to?(:close) }
  end

  # All that Rockpool does in a controller is inside a guard.
  module Guards
    def guard(...) = Thread.current.name == "rockpool" ? super : Stopwatch.with(true) { super }
  end
end

Rockpool::Log.singleton_class.prepend(Stopwatch::Guards)
Rails.application.config.middleware.insert_before Rockpool::Middleware, Stopwatch::Layer, true
Rails.application.config.middleware.insert_after Rockpool::Middleware, Stopwatch::Layer, false
