# frozen_string_literal: true

# Runs native cases on the aarch64 build of the library that is named, under qemu. Those that watch
# their own memory or threads are left out, since they would see qemu's.

LIBRARY_UNDER_TEST = File.expand_path(ARGV.shift)

require "minitest/autorun"
require_relative "../support/subprocesses"
require_relative "native"

class Aarch64Test < Minitest::Test
  include Subprocesses

  CASES = {
    "edges" => %w[size_zero impossible_sizes alignments free_keeps_errno calloc_zeroes_used_memory
                  realloc_keeps_contents],
    "owners" => %w[whole_family wrong_sizes],
    "threads" => %w[smallest_stacks stack_overflows]
  }.freeze

  CASES.each do |source, names|
    define_method("test_#{source}") do
      FileUtils.mkdir_p(NativePrograms::BUILDS)
      program = "#{NativePrograms::BUILDS}/#{source}-aarch64"
      assert_success run_command("aarch64-linux-gnu-gcc", *NativePrograms::FLAGS, "-o", program,
                                 "#{NativePrograms::SOURCES}/#{source}.c")
      names.each do |name|
        result = run_command("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_PRELOAD=#{LIBRARY_UNDER_TEST}",
                             "-E", "OWNER=rockpool", program, name)
        assert_equal ["", "done\n", 0], [result.err, result.out, result.status.to_i], name
      end
    end
  end
end
