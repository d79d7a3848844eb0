# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require_relative "../../lib/rockpool/preload"
require_relative "extensions"

# Runs Ruby's own tests and specs without and with Rockpool, and finds those whose outcomes differ.
class RubySuiteComparison
  ROOT = File.expand_path("../..", __dir__)
  VERSION = RUBY_VERSION[/\d+\.\d+/]
  # The Debian release that has the sources of each Ruby.
  SUITES = { "3.1" => "bookworm", "3.3" => "trixie" }.freeze
  LOGS = "#{ROOT}/tmp/ruby_suite/#{VERSION}".freeze
  PROCESS = "(the process)"
  # These look up names, or talk to other hosts or to the system's log.
  NETWORKED = %w[drb ipaddr net resolv rubygems socket syslog].map { "spec/ruby/library/#{_1}/" }.freeze
  # As root, the last one cuts its process off from the file of outcomes.
  LEFT_OUT = [*NETWORKED, "spec/ruby/core/dir/chroot_spec.rb/"].freeze

  # +differences+ is { test => [outcome without, outcome with] }.
  Result = Struct.new(:path, :outcomes, :differences)

  # With +quick+, a path where nothing fails with Rockpool is not run without it.
  def initialize(timeout:, quick: false)
    @timeout = timeout
    @quick = quick
    suite = SUITES.fetch(VERSION) { abort "Debian has the tests of Ruby #{SUITES.keys.join(" and ")} only" }
    @source = IO.popen(["#{ROOT}/bin/debian-source", "ruby#{VERSION}", suite], &:read).chomp
    abort "Ruby's sources could not be downloaded" unless Process.last_status.success?
    @extensions = RubySuiteExtensions.build(@source, "#{LOGS}/extensions")
  end

  def paths(pattern)
    Dir.glob(pattern.chomp("/"), base: @source).flat_map do |path|
      next [] if "#{path}/".start_with?(*LEFT_OUT)

      LEFT_OUT.any? { _1.start_with?("#{path}/") } ? paths("#{path}/*") : path
    end
  end

  # A test that differs runs again on both sides, and counts only if the sides never share an outcome.
  def compare(path, attempts: 2)
    plain = []
    pooled = []
    differing = nil
    attempts.times do
      pooled << outcomes(path, "rockpool", Rockpool::Preload.environment, "-r#{ROOT}/lib/rockpool")
      return Result.new(path, pooled.last, {}) if @quick && clean?(pooled.last)

      plain << outcomes(path, "plain", {})
      differing = differences(plain, pooled)
      break if differing.empty?
    end
    Result.new(path, pooled.last, differing)
  end

  private

  def clean?(outcomes) = outcomes[PROCESS] == "ended" && !outcomes.value?("failed")

  def differences(*sides)
    tests = sides.flatten.flat_map(&:keys).uniq
    seen = tests.to_h { |test| [test, sides.map { |runs| runs.map { _1.fetch(test, "not run") } }] }
    seen.reject { |_, (without, with)| without.intersect?(with) }.transform_values { _1.map(&:last) }
  end

  # Answers with { test => outcome }. Each run has a process, so that a crash costs only its own results.
  def outcomes(path, side, env, *options)
    log = "#{LOGS}/#{path}.#{side}.log"
    FileUtils.mkdir_p(File.dirname(log))
    Dir.mktmpdir do |folder|
      FileUtils.touch(record = "#{folder}/outcomes")
      env = { "LD_PRELOAD" => nil, "RUBYLIB" => @extensions, "OUTCOMES" => record,
              "SPEC_TEMP_DIR" => "#{folder}/specs", **env }
      ending = run(env, [RbConfig.ruby, *options, *runner(path)], log)
      read_outcomes(record).merge(PROCESS => ending)
    end
  end

  def runner(path)
    return ["#{__dir__}/run_specs.rb", path] if path.start_with?("spec/")

    ["#{__dir__}/run_tests.rb", "--seed=1", path]
  end

  # A test that is recorded twice failed in its teardown; the later line counts.
  def read_outcomes(record) = File.binread(record).lines(chomp: true).to_h { _1.split("\t", 2).reverse }

  def run(env, command, log)
    pid = spawn(env, *command, chdir: @source, pgroup: true, in: File::NULL, %i[out err] => [log, "w"])
    status = Process.detach(pid).join(@timeout)&.value
    return "timed out" unless status

    return "killed by SIG#{Signal.signame(status.termsig)}" if status.signaled?

    status.success? ? "ended" : "ended in failure"
  ensure
    stop_group(pid) if pid
  end

  def stop_group(pid)
    Process.kill(:KILL, -pid)
  rescue Errno::ESRCH
    nil
  end
end
