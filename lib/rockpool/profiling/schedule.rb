# frozen_string_literal: true

module Rockpool
  module Profiling
    # Takes profiles on the background thread, and writes them or hands them on. Each wait is drawn anew, so that
    # neither workers nor hosts fall into step with each other or with periodic jobs.
    class Schedule
      SPREAD = (0.5..1.5)
      FILE = /\Aheap-\d{8}T\d{6}\.\d{3}Z-.*\.pb\.gz\z/n
      KEPT_FILES = 1000

      def initialize
        @pid = @due_at = nil
        @polled_at = now
        @task = Background.every(-> { due_at - @polled_at }) { poll }
        Background.start
      end

      def cancel = Background.cancel(@task)

      private

      # A forked child draws its own.
      def due_at
        draw unless @pid == Process.pid
        @due_at
      end

      # Kernel#rand would disturb an app that has seeded it.
      def draw
        @pid = Process.pid
        @due_at = now + (Rockpool.config.profile_interval * Random.new.rand(SPREAD))
      end

      def poll
        @polled_at = now
        return if @polled_at < due_at

        draw
        deliver(Profiling.take(recent: true), Rockpool.config)
      end

      def deliver(profile, config)
        Log.guard("writing a profile") { write(profile, config.profile_dir) } if config.profile_dir
        Log.guard("the on_profile callback") { config.on_profile&.call(profile) }
      end

      def write(profile, folder)
        require "fileutils"
        folder = File.expand_path(folder, START_DIRECTORY)
        FileUtils.mkdir_p(folder, mode: 0o700)
        source = Profiling.labels.values_at("host", "pid").join("-").b.gsub(/[^\w.-]/n, "_")
        name = "heap-#{Time.now.utc.strftime("%Y%m%dT%H%M%S.%LZ")}-#{source}.pb.gz"
        Publishing.replace(File.join(folder, name), profile.to_pprof)
        oldest = Dir.children(folder, encoding: Encoding::BINARY).grep(FILE).sort[...-KEPT_FILES]
        FileUtils.rm_f(oldest.map { File.join(folder.b, _1) })
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
