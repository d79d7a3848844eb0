# frozen_string_literal: true

module Rockpool
  module Publishing
    # One process's publishing. Requests are counted as they end; all else happens on the background thread, which
    # takes samples while there is work or memory is still settling, and otherwise only when a reader rings.
    class Publisher
      # Memory has settled when less than this share of it has moved or is about to.
      SETTLED = 0.01
      # An idle process whose memory never settles stops after this many samples all the same.
      MAX_IDLE_SAMPLES = 12

      def initialize(app)
        app.create
        @writer = Shared::Writer.open(app.path, Rockpool.config.max_endpoints)
        @path = @writer.path
        @history = History.new(@path)
        @role = @resident = nil
        @worked = @parked = false
        @idle_samples = 0
        listen
        ready = refresh
      ensure
        close unless ready
      end

      # False if this publisher is closed, or was inherited through a fork.
      def record(kind, endpoint, usage)
        objects = usage.objects
        # Where objects cannot be attributed, GC time is known only if it was 0. Those calls alone would say "no GC".
        gc_time = objects && usage.gc_time
        return false unless @writer.record(kind == :job, endpoint, usage.malloc_bytes, objects, gc_time)

        @role = kind unless @role == :request
        @worked = true
        unpark if @parked
        true
      end

      def open? = !@writer.path.nil?

      def served? = open? && !@role.nil?

      def close
        @tasks&.each { |task| Background.cancel(task) }
        @bell&.close
        @writer&.close
      end

      private

      def listen
        @bell = Bell.new(@path)
        @tasks = [Background.every(-> { Rockpool.config.publishing_interval unless @parked }) { while_ours { tick } },
                  Background.when_readable(@bell.io) { while_ours { @bell.answer { refresh } } }]
        Background.start
      end

      def while_ours
        return close unless open? && Rockpool.config.publishing != false
        return yield if File.writable?(@path)

        # The folder was swept away, as systemd does at logout, or the process has become another user.
        close
        Publishing.start
      end

      def tick
        before = @resident
        @idle_samples = @worked ? 0 : @idle_samples + 1
        @parked = !@worked # Set first, so that a request that ends during the sample undoes it.
        @worked = false
        @parked = false unless settled?(before, refresh) || @idle_samples >= MAX_IDLE_SAMPLES
      end

      def settled?(before, gauges)
        return true unless before && @resident

        (@resident - before).abs + gauges.fetch("unreturned_bytes", 0) <= before * SETTLED
      end

      def unpark
        @parked = false
        Background.wake
      end

      def refresh
        gauges = @writer.publish(Sample.take(role))
        @resident = gauges["resident_bytes"]
        @history.add(gauges)
        gauges
      end

      def role = { request: "web", job: "jobs" }.fetch(@role) { ServerWatch.master? ? "master" : "idle" }
    end
  end
end
