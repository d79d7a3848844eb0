# frozen_string_literal: true

require "fileutils"

# Builds the programs and libraries in native/, and runs their cases under the preload.
module NativePrograms
  SOURCES = File.join(__dir__, "native")
  BUILDS = "#{Subprocesses::ROOT}/tmp/safety/#{RUBY_VERSION}".freeze
  # Without builtins the compiler neither removes a call to malloc nor assumes its answer.
  FLAGS = %w[-O1 -g -pthread -fno-builtin -Wall -Wno-use-after-free -Wno-free-nonheap-object].freeze
  LIBRARY = %w[-shared -fPIC].freeze
  SCALE = Integer(ENV.fetch("SCALE", 1))
  # Rounds of purging come fifty times as often as usual.
  HASTY = { "ROCKPOOL_DECAY" => "20ms" }.freeze

  # What a Ruby child needs to watch its own memory.
  MEMORY = <<~RUBY
    def resident = File.read("/proc/self/statm").split[1].to_i * Etc.sysconf(Etc::SC_PAGESIZE) >> 20
    def strings(mebibytes) = Array.new(mebibytes * 256) { "x" * 4000 }
    def falls_to(limit) = 3000.times.any? { resident <= limit || !sleep(0.01) }
    require "etc"
  RUBY

  # For what does not depend on Ruby's version. The Rubies that bin/ruby installs leave it to the system's own.
  def on_one_ruby
    skip "this runs on the system's Ruby alone" if RbConfig.ruby.include?("/rockpool/ruby-")
  end

  def build(source, *flags, as: File.basename(source, ".*"))
    preload_env(true)
    target = File.join(BUILDS, as)
    return target if FileUtils.uptodate?(target, [*Dir["#{SOURCES}/*"], __FILE__])

    FileUtils.mkdir_p(BUILDS)
    compiler = source.end_with?(".cpp") ? "c++" : "cc"
    assert_success run_command(compiler, *FLAGS, "-o", target, File.join(SOURCES, source), *flags, "-ldl")
    target
  end

  def ruby_headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-isystem#{_1}" }

  def late_extension = build("late.cpp", "-std=c++17", *LIBRARY, *ruby_headers, as: "late.so")

  def run_case(program, name, preload: true, **options)
    on_one_ruby
    program = build("#{program}.c", "-rdynamic") unless program.include?("/")
    run_command(program, name, preload:, timeout: 90 * SCALE, rlimit_core: 0, **options)
  end

  # The loader only warns of a library that it cannot preload, so nothing may be on the standard error.
  def assert_case(...)
    result = run_case(...)
    assert_equal ["", "done\n", 0], [result.err, result.out, result.status.to_i]
  end
end
