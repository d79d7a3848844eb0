# frozen_string_literal: true

require "test_helper"
require "rockpool/cli"
require_relative "../support/scratch"

class CommandLineTest < Minitest::Test
  include Scratch

  PROBE = [*RUBY, "-rrockpool", "-e", "p Rockpool.malloc?"].freeze

  def in_process(*arguments)
    status = nil
    [*capture_io { status = Rockpool::CLI.run(arguments) }, status]
  end

  def needs_glibc = Rockpool::Native.malloc_replaceable? || skip("malloc cannot be replaced here")

  def test_version_and_help
    assert_equal ["rockpool #{Rockpool::VERSION}\n", "", 0], in_process("--version")
    assert_match(/^  exec .*^  path .*^  stat /m, in_process("--help").first)
    [%w[help exec], %w[exec --help], %w[stat -h], %w[path --help]].each do |arguments|
      assert_match(/\AUsage: rockpool #{(arguments - ["help"]).first}/, in_process(*arguments).first)
    end
  end

  def test_mistakes_are_named
    { %w[exce] => /unknown command "exce".*exec/, %w[../cli] => /unknown command/, %w[exec] => /name a command/,
      %w[exec --nope ls] => /invalid option: --nope/, %w[path x] => /unexpected argument/, %w[stat] => /name a script/ }
      .each do |arguments, message|
      out, err, status = in_process(*arguments)

      assert_equal ["", 2], [out, status]
      assert_match message, err
    end
  end

  def test_path_can_be_preloaded
    needs_glibc
    path = in_process("path").first.chomp

    assert_equal "true\n", assert_success(run_command(*PROBE, env: { "LD_PRELOAD" => path }))
  end

  def test_the_environment_puts_the_library_first
    needs_glibc
    require "rockpool/preload"

    assert_equal Rockpool::Preload.path, Rockpool::Preload.environment.fetch("LD_PRELOAD").split(":").first
  end

  def test_exec_passes_arguments_and_status_without_a_shell
    program = write_file("my program", %(#!/bin/sh\nprintf '[%s]' "$@"; exit 3\n), mode: 0o755)
    result = run_rockpool("exec", program, "--help", "a b", "", "$HOME", "\xFF")

    assert_equal ["[--help][a b][][$HOME][\xFF]".b, 3], [result.out.b, result.status.exitstatus]
    assert_equal "[]", run_rockpool("exec", "--", program).out
  end

  def test_exec_fails_as_a_shell_does
    missing, plain = [scratch("missing"), write_file("plain", "")].map { run_rockpool("exec", _1) }

    assert_equal [127, 126], [missing, plain].map { _1.status.exitstatus }
    assert_match(/cannot run .*missing: No such file/, missing.err)
  end

  def test_exec_inside_exec_preloads_once
    needs_glibc
    result = run_rockpool("exec", *ROCKPOOL, "exec", *RUBY, "-e", "puts ENV['LD_PRELOAD']")

    assert_equal ["#{Rockpool::Native.malloc_path}\n", ""], [assert_success(result), result.err]
  end

  def test_exec_from_a_folder_that_ld_preload_cannot_name
    needs_glibc
    usable = { "XDG_CACHE_HOME" => scratch("cache") }
    nowhere = { "XDG_CACHE_HOME" => nil, "XDG_RUNTIME_DIR" => nil, "HOME" => scratch("my home") }

    [["a b", usable], ["a b", usable], ["a:b", usable], ["a$b", usable], ["a b", nowhere]].each do |folder, env|
      result = run_command(RbConfig.ruby, copy_to(folder), "exec", *PROBE, env:)

      assert_equal ["true\n", ""], [assert_success(result), result.err], folder
    end
    assert_match(/set XDG_CACHE_HOME/, run_command(RbConfig.ruby, copy_to("a:b"), "path", env: nowhere).err)
  end

  def test_stat_prints_the_pools_once_after_the_script
    needs_glibc
    result = run_rockpool("stat", "-e", "$kept = 'x' * (8 << 20); Process.wait fork {}; p ARGV; exit 3", "a")

    assert_equal 3, result.status.exitstatus
    assert_match(/\A\["a"\]\nobject heap .*^malloc_64 +64 .*^malloc_large [^\n]* \d+\.\d MiB/m, result.out)
    assert_equal 1, result.out.scan("malloc_large").size
  end

  private

  def copy_to(folder)
    unless File.exist?(scratch(folder))
      FileUtils.mkdir_p(scratch(folder))
      FileUtils.cp_r(["#{ROOT}/exe", "#{ROOT}/lib"], scratch(folder))
    end
    scratch("#{folder}/exe/rockpool")
  end
end
