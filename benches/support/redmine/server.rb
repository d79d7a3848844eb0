# frozen_string_literal: true

module Bench
  class Redmine
    # One Puma on a loopback port, and the measuring of it.
    class Server
      MODES = { threaded: { workers: 0, threads: 5 }, forked: { workers: 4, threads: 3 } }.freeze
      WARM_UP_SHARE = 0.2
      REWARMING_REQUESTS = 40
      SAMPLE_SECONDS = 0.25
      PATIENCE_SECONDS = 180

      attr_reader :folder, :port

      def initialize(folder, mode, allocator, env)
        @folder = folder
        @workers, @threads = MODES.fetch(mode).values_at(:workers, :threads)
        @allocator = allocator
        @env = CLEAN_ENV.merge(env, "BENCH_ROCKPOOL_LIB" => "#{ROOT}/lib")
        @pages = Pages.new("#{folder}/seeded.json")
      end

      def start
        @pid = spawn(*launcher, RUBY, "/usr/bin/puma", "--bind", "tcp://127.0.0.1:0", "--workers", @workers.to_s,
                     "--threads", "#{@threads}:#{@threads}", "--preload",
                     chdir: folder, pgroup: true, in: File::NULL, %i[out err] => "#{folder}/puma.log")
        @waiter = Process.detach(@pid)
        wait_until("boot") { log.include?("Use Ctrl-C") && worker_pids.size == @workers }
        @port = Integer(log[/Listening on .*:(\d+)/, 1])
        check_allocator
        self
      end

      def stop
        return unless @waiter&.alive?

        Process.kill("TERM", @pid)
        Process.kill("KILL", -@pid) unless @waiter.join(30)
      end

      def log = File.read("#{folder}/puma.log")

      def pids
        workers = worker_pids
        workers.size == @workers ? [@pid, *workers] : raise(Error, "a worker was replaced:\n#{log}")
      end

      # MiB over all its processes, by a name in /proc's smaps_rollup.
      def memory = pids.map { |pid| KernelView.memory(pid) }.reduce { |all, one| all.merge(one) { |_, a, b| a + b } }

      # Sends the next requests of the mix and returns the seconds that each took. While they run,
      # yields the share sent so far, four times a second.
      def request(count)
        load = Load.new(port, @pages.take(count), clients: [@workers, 1].max * @threads)
        while block_given? && load.sending?
          yield load.progress
          sleep SAMPLE_SECONDS
        end
        load.finish
      rescue IOError, SystemCallError, Timeout::Error => e
        raise Error, "Puma stopped answering (#{e.message}):\n#{log}"
      end

      # The first fifth of the requests warm up. Memory is the mean over the last half of the rest.
      def measure(requests:, idle_seconds: 4)
        warm_up = (requests * WARM_UP_SHARE).ceil
        request(warm_up)
        figures = measure_load(requests - warm_up)
        sleep idle_seconds
        figures.merge(idle_pss: memory["Pss"])
      end

      # What each process says of Rockpool's pools, the parent first.
      def pools = ask("pools")

      # The same, straight after some load. The first asking loads what the probe needs.
      def busy_pools
        pools
        request(REWARMING_REQUESTS)
        pools
      end

      private

      def measure_load(count)
        samples = []
        before = counters
        times = request(count) { |progress| samples << memory if progress >= 0.5 }
        samples << memory
        spent = counters.merge(before) { |_, late, early| late - early }
        { **spent, pss: mean(samples, "Pss"), anonymous_pss: mean(samples, "Pss_Anon"),
                   cpu_ms: spent[:cpu_seconds] * 1000 / count,
                   p50_ms: Bench.median(times) * 1000, p99_ms: Bench.percentile(times, 99) * 1000 }
      end

      def mean(samples, key) = samples.sum { |sample| sample[key] } / samples.size

      def counters
        gc = ask("gc")
        { cpu_seconds: pids.sum { |pid| KernelView.cpu_seconds(pid) }, gc_count: gc.sum { _1[:count] },
          major_gc_count: gc.sum { _1[:major_gc_count] }, gc_ms: gc.sum { _1[:time] } }
      end

      def ask(question)
        File.write("#{folder}/probe.question", question)
        pids.map do |pid|
          path = "#{folder}/#{pid}.answer"
          FileUtils.rm_f(path)
          Process.kill("PWR", pid)
          wait_until("answer the probe") { File.exist?(path) }
          answer = JSON.parse(File.read(path), symbolize_names: true)
          answer[:error] ? raise(Error, "the probe failed: #{answer[:error]}") : answer
        end
      end

      # Rockpool comes in as users bring it in, unless another build of its library is being tried.
      def launcher
        return [@env.merge(@allocator.env)] if !@allocator.rockpool? || ENV.key?("LIBRARY")

        [@env, RUBY, *Allocator::ROCKPOOL_COMMAND.drop(1), "exec"]
      end

      def check_allocator
        return if !@allocator.library || pids.all? { File.read("/proc/#{_1}/maps").include?(@allocator.library) }

        raise Error, "Puma runs without #{@allocator.library}:\n#{log}"
      end

      def worker_pids = log.scan(/Worker \d+ \(PID: (\d+)\) booted/).flatten.map(&:to_i)

      def wait_until(what)
        deadline = Bench.now + PATIENCE_SECONDS
        until yield
          raise Error, "Puma did not #{what}:\n#{log}" if !@waiter.alive? || Bench.now > deadline

          sleep 0.02
        end
      end
    end
  end
end
