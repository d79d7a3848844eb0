# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"

class BootTest < Minitest::Test
  include Scratch

  ARGUMENTS = ["two words", "", "-C", "$HOME", "é\n", ""].freeze
  REPORT = <<~RUBY
    require "rockpool/boot"
    require "json"
    puts JSON.generate(malloc: Rockpool.malloc?, argv: ARGV, script: $0, verbose: $VERBOSE, pwd: Dir.pwd, env: ENV.to_h)
  RUBY

  def setup
    skip "malloc cannot be replaced here" unless Rockpool::Native.malloc_replaceable?
  end

  def start(*command, env: {})
    run_command(*command, env: { "RUBYLIB" => "#{ROOT}/lib", "PWD" => scratch, **env }, chdir: scratch)
  end

  def report(...)
    result = start(...)
    JSON.parse(assert_success(result).lines.last, symbolize_names: true).merge(err: result.err)
  end

  def assert_restarted(report, argv = ARGUMENTS)
    assert_equal ["", true, argv], report.values_at(:err, :malloc, :argv)
  end

  def assert_went_on(report, reason)
    refute report[:malloc]
    assert_match(/\Arockpool: .*#{reason}.*going on without replacing malloc\n\z/, report[:err])
  end

  def test_arguments_options_and_environment_survive
    write_file("my script.rb", REPORT)
    seen = report(RbConfig.ruby, "-w", "my script.rb", *ARGUMENTS, env: { "KEPT" => "a b" })

    assert_restarted seen
    assert_equal ["my script.rb", true, "a b"], [seen[:script], seen[:verbose], seen[:env][:KEPT]]
    assert_empty seen[:env].keys.grep(/ROCKPOOL/)
  end

  def test_ruby_e_and_rubyopt
    assert_restarted report(RbConfig.ruby, "-e", REPORT, "--", *ARGUMENTS)
    assert_restarted report(RbConfig.ruby, write_file("a.rb", REPORT), env: { "RUBYOPT" => "-rrockpool/boot" }), []
  end

  def test_a_script_found_on_the_path
    write_file("bin/program", "#!/usr/bin/env ruby\n#{REPORT}", mode: 0o755)

    assert_restarted report(RbConfig.ruby, "-S", "program", *ARGUMENTS, env: { "PATH" => scratch("bin") })
  end

  def test_restarts_once_and_keeps_the_process_and_its_input
    script = write_file("a.rb", "$stderr.puts $$; require 'rockpool/boot'; print $stdin.read")
    result = start("sh", "-c", 'echo input | "$0" "$1"', RbConfig.ruby, script)

    assert_equal "input\n", assert_success(result)
    assert_equal [2], result.err.lines.tally.values
  end

  def test_a_change_of_directory_is_not_made_twice
    write_file("app/plain.rb", REPORT)
    write_file("moves.rb", "Dir.chdir('app')\n#{REPORT}")

    [%w[-C app plain.rb], %w[moves.rb], [scratch("moves.rb"), "app/plain.rb"]].each do |words|
      assert_equal [true, scratch("app")], report(RbConfig.ruby, *words).values_at(:malloc, :pwd)
    end
  end

  def test_bundle_exec_of_a_program_that_consumes_its_arguments
    write_file("Gemfile", "")
    write_file("bin/rails", "#!/usr/bin/env ruby\nfirst = ARGV.shift\n#{REPORT}", mode: 0o755)
    seen = report(RbConfig.ruby, "-S", "bundle", "exec", "bin/rails", "server", *ARGUMENTS)

    assert_restarted seen
    assert_equal scratch("Gemfile"), seen[:env][:BUNDLE_GEMFILE]
  end

  def test_bundlers_original_environment_keeps_the_preload
    write_file("Gemfile", "")
    write_file("bin/rails", <<~RUBY)
      require "bundler/setup"
      require "rockpool/boot"
      Bundler.with_original_env { exec RbConfig.ruby, "-rrockpool", "-e", "p Rockpool.malloc?" }
    RUBY

    assert_equal "true\n", assert_success(start(RbConfig.ruby, "bin/rails"))
  end

  def test_a_process_title_is_no_obstacle_while_nothing_is_lost
    assert_restarted report(RbConfig.ruby, write_file("a.rb", "$0 = 'server'\n#{REPORT}"), *ARGUMENTS)
    assert_went_on report(RbConfig.ruby, write_file("b.rb", "$0 = ARGV.shift\n#{REPORT}"), "x"), "process title"
  end

  def test_a_forked_worker_does_not_start_its_server_again
    assert_went_on report(RbConfig.ruby, "-e", "Process.wait fork { #{REPORT} }"), "forked"
  end

  def test_a_script_on_standard_input_is_not_lost
    assert_went_on report("sh", "-c", '"$0" -w <"$1"', RbConfig.ruby, write_file("a.rb", REPORT)), "second time"
  end

  def test_never_loops_if_the_loader_ignores_the_library
    script = <<~RUBY
      require "rockpool/native"
      def (Rockpool::Native).malloc_path = "#{write_file("librockpool_malloc.so", "not a library")}"
      #{REPORT}
    RUBY
    seen = report(RbConfig.ruby, "-e", script)

    assert_went_on seen.merge(err: seen[:err].lines.grep(/^rockpool/).join), "left malloc with .*libc"
  end

  def test_says_once_that_a_platform_cannot_replace_malloc
    script = "require 'rockpool/native'; def (Rockpool::Native).malloc_replaceable? = false\n#{REPORT}#{REPORT}"

    assert_went_on report(RbConfig.ruby, "-e", script), "only on Linux with glibc"
  end

  def test_takes_jemallocs_place_and_says_so
    seen = report(RbConfig.ruby, "-e", REPORT, env: { "LD_PRELOAD" => "libjemalloc.so.2 libm.so.6" })

    assert_equal [true, "#{Rockpool::Native.malloc_path}:libm.so.6"], [seen[:malloc], seen[:env][:LD_PRELOAD]]
    assert_match(/\Arockpool: serving malloc in place of \S*libjemalloc.so.2, which is left out.*\n\z/, seen[:err])
  end
end
