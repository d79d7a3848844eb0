# frozen_string_literal: true

require "open3"

module Rockpool
  module Tax
    # Linux's `perf`: it samples the command's stacks, and then names their frames.
    class Perf
      # +frames+ are innermost first. A frame's +function+ is nil where its library has been stripped of the name.
      Sample = Struct.new(:thread, :nanoseconds, :user_only, :frames)
      Frame = Struct.new(:function, :library)

      # Few libraries keep frame pointers, so perf copies the top of the stack and unwinds it afterwards.
      RECORD = %w[perf record --quiet --event cpu-clock --clockid CLOCK_MONOTONIC --call-graph dwarf,8192
                  --no-buildid --no-buildid-cache].freeze
      SCRIPT = %w[perf script --ns --no-inline --max-stack 64 --fields tid,time,event,ip,sym,dso].freeze
      HEADER = /\A\s*(?<thread>\d+)\s+(?<seconds>\d+)\.(?<nanoseconds>\d{9}):\s+(?<event>\S+)/
      FRAME = /^\s+\h+ (.*) \((.*)\)$/
      PARANOIA = "/proc/sys/kernel/perf_event_paranoid"

      def initialize(folder, frequency)
        @data = File.join(folder, "perf.data")
        @record = [*RECORD, "--freq", frequency.to_s, "--output", @data]
        check_access
      end

      # Ctrl-C reaches the command and perf from the terminal; we stay to report.
      def record(environment, command, wrapper:)
        check_program(command.first)
        pid = spawn(environment, *@record, "--", *wrapper, *command)
        handlers = { "INT" => trap("INT") { nil }, "TERM" => trap("TERM") { Process.kill("TERM", pid) } }
        Process.wait2(pid).last
      ensure
        handlers&.each { |signal, handler| trap(signal, handler) }
      end

      def each_sample
        errors = "#{@data}.errors"
        IO.popen([*SCRIPT, "--input", @data], err: errors, encoding: Encoding::UTF_8) do |output|
          output.each_line("") { |text| parse(text.scrub)&.then { yield _1 } }
        end
        raise Error, "perf could not read its samples: #{File.read(errors).strip}" unless Process.last_status.success?
      end

      private

      def parse(text)
        header = HEADER.match(text) or return
        frames = header.post_match.scan(FRAME).map do |function, library|
          Frame.new((function unless function == "[unknown]"), library)
        end
        Sample.new(header[:thread].to_i, "#{header[:seconds]}#{header[:nanoseconds]}".to_i,
                   header[:event].match?(/:u\w*:\z/), frames)
      end

      def check_access
        output, status = Open3.capture2e(*(@record - ["--quiet"]), "--", "true")
        return if status.success?

        paranoia = File.read(PARANOIA).strip if File.readable?(PARANOIA)
        raise Error, "perf cannot sample here. It needs kernel.perf_event_paranoid of 2 or less" \
                     "#{" (it is #{paranoia})" if paranoia}, and in a container CAP_PERFMON. It said:\n#{output.strip}"
      rescue Errno::ENOENT
        raise Error, "this needs Linux's perf, which is not in PATH. Its package is linux-perf (Debian), " \
                     "linux-tools-generic (Ubuntu) or perf."
      end

      def check_program(name)
        folders = name.include?("/") ? ["."] : ENV.fetch("PATH", "").split(File::PATH_SEPARATOR)
        found = folders.map { File.absolute_path(name, _1) }.any? { File.file?(_1) && File.executable?(_1) }
        raise Error, "cannot run #{name}: there is no such program" unless found
      end
    end
  end
end
