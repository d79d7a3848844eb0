# frozen_string_literal: true

require "json"
require "open3"
require "timeout"
require_relative "servers"

# Runs Ruby in a process of its own, with or without the pools serving malloc.
module Subprocesses
  ROOT = File.expand_path("../..", __dir__)
  RUBY = [RbConfig.ruby, "-I#{ROOT}/lib"].freeze
  ROCKPOOL = [RbConfig.ruby, "#{ROOT}/exe/rockpool"].freeze

  Result = Struct.new(:out, :err, :status)

  # Runs any command to its end. One that outlasts +timeout+ is killed with all its children.
  def run_command(*command, env: {}, preload: false, timeout: 120, **options)
    Open3.popen3(preload_env(preload).merge(env), *command, pgroup: true, **options) do |input, *outputs, child|
      input.close
      readers = outputs.map { |io| Thread.new { io.read } }
      Timeout.timeout(timeout) { Result.new(*readers.map(&:value), child.value) }
    rescue Timeout::Error
      Process.kill(:KILL, -child.pid)
      flunk "#{command.join(" ")}\nstill ran after #{timeout} s:\n#{readers.map(&:value).join}"
    end
  end

  # Runs +code+ with the gem loaded.
  def run_ruby(code, *arguments, **options)
    run_command(*RUBY, "-rrockpool", "-e", code, "--", *arguments, **options)
  end

  # The value of +code+, carried back as JSON with Symbol keys. The process must succeed.
  def ruby_value(code, **options)
    script = "value = begin; #{code}\nend; require 'json'; puts '', JSON.generate(value)"
    JSON.parse(assert_success(run_ruby(script, **options)).lines.last, symbolize_names: true)
  end

  def run_rockpool(...) = run_command(*ROCKPOOL, ...)

  # Answers with the standard output.
  def assert_success(result)
    assert_predicate result.status, :success?, "#{result.out}#{result.err}"
    result.out
  end

  # The environment for a process that a test spawns by itself.
  def preload_env(preload)
    skip "signatures are checked only in this process" if ENV.key?("RBS_TEST_TARGET")
    skip "malloc cannot be replaced on #{RUBY_PLATFORM}" if preload && !Rockpool::Native.malloc_replaceable?
    { "LD_PRELOAD" => (Rockpool::Native.malloc_path if preload) }
  end

  # Answers with the block's first true value.
  def wait_until(what, timeout: 30, &block) = Servers.wait_until(what, seconds: timeout, &block)
end
