# frozen_string_literal: true

require "net/http"
require "rbconfig"
require "socket"
require "tmpdir"

# Starts real servers on loopback, for the length of a block.
module Servers
  LIB = File.expand_path("../../lib", __dir__)
  HOST = "127.0.0.1"
  PATIENCE = 60

  # A started program, which leads a process group of its own.
  Server = Struct.new(:pid, :port, :log_path) do
    def log = File.read(log_path)

    def get(path, headers = {})
      Net::HTTP.start(HOST, port, nil, read_timeout: PATIENCE, max_retries: 0) { |http| http.get(path, headers) }
    end

    def worker_pids = Dir["/proc/#{pid}/task/*/children"].flat_map { |list| File.read(list).split.map(&:to_i) }

    def wait_for_log(pattern, times: 1)
      Servers.wait_until("#{pattern.inspect} in the log") do
        raise "the server exited:\n#{log}" if exited?

        log.scrub.scan(pattern).size >= times
      end
    end

    def exited?
      Process.wait(pid, Process::WNOHANG) ? true : false
    rescue Errno::ECHILD
      true
    end

    def stop
      Process.kill(:KILL, -pid)
      Process.wait(pid)
    rescue Errno::ESRCH, Errno::ECHILD
      nil
    end
  end

  class << self
    def puma(rackup, workers: 0, threads: 4, env: {}, config: "")
      port = free_port
      settings = "bind 'tcp://#{HOST}:#{port}'\nworkers #{workers}\nthreads #{threads}, #{threads}\n#{config}"
      with_file(settings) do |path|
        run(*executable("puma"), "-C", path, "-e", "production", rackup, env:, port:) do |server|
          workers.zero? ? server.wait_for_log("Use Ctrl-C") : server.wait_for_log(/Worker \d+ .*booted/, times: workers)
          yield server
        end
      end
    end

    def unicorn(rackup, workers: 2, env: {}, config: "")
      port = free_port
      with_file("listen '#{HOST}:#{port}'\nworker_processes #{workers}\n#{config}") do |path|
        run(*executable("unicorn"), "-c", path, "-E", "none", rackup, env:, port:) do |server|
          server.wait_for_log(/worker=\d+ ready/, times: workers)
          yield server
        end
      end
    end

    def redis
      port = free_port
      run("redis-server", "--bind", HOST, "--port", port.to_s, "--save", "", port:) do |server|
        server.wait_for_log("Ready to accept connections")
        yield server
      end
    end

    def run(*command, env: {}, port: nil)
      with_file("") do |log|
        options = { in: File::NULL, %i[out err] => [log, "a"], pgroup: true }
        server = Server.new(Process.spawn(env, *command, **options), port, log)
        yield server
      ensure
        server&.stop
      end
    end

    # The command that runs a gem's program on this Ruby, with this checkout and an unbuffered log.
    def executable(name)
      installed = Gem::Specification.find_all_by_name(name).map { |spec| spec.bin_file(name) }
      program = [*installed, "/usr/bin/#{name}"].find { |path| File.file?(path) } or raise "#{name} is not installed"
      [RbConfig.ruby, "-I", LIB, "-e", "$stdout.sync = true; load #{program.dump}", "--"]
    end

    # Returns the block's first truthy value.
    def wait_until(what, seconds: PATIENCE)
      deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds
      until (value = yield)
        raise "gave up waiting for #{what}" if Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline

        sleep 0.02
      end
      value
    end

    def free_port = TCPServer.open(HOST, 0) { |socket| socket.addr[1] }

    private

    def with_file(text)
      Dir.mktmpdir("rockpool") { |dir| yield File.join(dir, "file").tap { |path| File.write(path, text) } }
    end
  end
end
