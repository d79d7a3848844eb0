# frozen_string_literal: true

require "etc"

module Bench
  # What Linux says of a process. Memory is in MiB.
  module KernelView
    class << self
      # Such as "Pss", "Pss_Anon", "Rss" and "Private_Dirty".
      def memory(pid = "self") = mebibytes("/proc/#{pid}/smaps_rollup")

      def peak_rss(pid = "self") = mebibytes("/proc/#{pid}/status").fetch("VmHWM")

      # User and system time of all its threads, those that have ended included.
      def cpu_seconds(pid)
        File.read("/proc/#{pid}/stat").rpartition(") ").last.split[11, 2].sum(&:to_f) / Etc.sysconf(Etc::SC_CLK_TCK)
      end

      def available = mebibytes("/proc/meminfo").fetch("MemAvailable")

      private

      def mebibytes(path) = File.read(path).scan(/^(\w+): *\t? *(\d+) kB/).to_h.transform_values { _1.to_f / 1024 }
    end
  end
end
