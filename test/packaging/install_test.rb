# frozen_string_literal: true

require "test_helper"
require_relative "../support/installed_gem"
require_relative "../support/scratch"

# Installs the gem outside the checkout, as a user does.
class InstallTest < Minitest::Test
  include InstalledGem
  include Scratch

  MALLOC = "#{Rockpool::Native.malloc_replaceable?}\n".freeze
  BUNDLE = [RbConfig.ruby, "-S", "bundle"].freeze
  PROBE = "require 'rockpool'; p Rockpool.malloc?"

  def test_gem_build_and_install
    FileUtils.cp_r(installed_gem_home, scratch("gems"))

    assert_equal MALLOC, succeed(scratch("gems/bin/rockpool"), "exec", RbConfig.ruby, "-rrockpool", "-e", <<~RUBY)
      abort "loaded from the checkout" if $LOADED_FEATURES.any? { _1.start_with?("#{ROOT}/") }
      p Rockpool.malloc?
    RUBY
    # Packagers have RubyGems keep the libraries only in the folder for extensions.
    FileUtils.rm_rf(Dir[scratch("gems/gems/rockpool-*/lib/#{Rockpool::Native::FOLDER}")])

    assert_equal MALLOC, succeed(RbConfig.ruby, "-rrockpool/boot", "-e", "p Rockpool.malloc?")
  end

  def test_gemfile_with_a_git_url
    write_file("Gemfile", %(gem "rockpool", git: "file://#{repository}"))
    write_file("bin/rails", "require 'bundler/setup'; require 'rockpool/boot'; Bundler.require; p Rockpool.malloc?")
    succeed(*BUNDLE, "install", env: warm_cargo_env(scratch))

    assert_equal MALLOC, succeed(RbConfig.ruby, "bin/rails")
    assert_equal MALLOC, succeed(*BUNDLE, "exec", "rockpool", "exec", "ruby", "-e", PROBE)
  end

  def test_says_what_to_install_without_a_usable_cargo
    old = write_file("old-cargo", "#!/bin/sh\necho cargo 1.65.0\n", mode: 0o755)

    assert_install_fails(/cargo was not found: install Rust/, "CARGO" => scratch("no-cargo"))
    assert_install_fails(/cargo 1.65.0 is too old: install Rust/, "CARGO" => old)
  end

  def test_says_what_to_install_without_libclang
    assert_install_fails(/libclang was not found: install libclang-19-dev/, "LIBCLANG_PATH" => scratch("no-clang"))
  end

  private

  def succeed(*command, env: {})
    home = { "GEM_HOME" => scratch("gems"), "BUNDLE_PATH" => scratch("bundle"), "RUBYLIB" => nil }
    assert_success run_command(*command, env: home.merge(env), chdir: scratch, timeout: 600)
  end

  def assert_install_fails(message, env)
    result = install_gem(scratch, env)

    refute_predicate result.status, :success?
    assert_match message, result.out + result.err
  end

  def repository
    Gem::Specification.load("#{ROOT}/rockpool.gemspec").files.push("rockpool.gemspec").each do |name|
      write_file("source/#{name}", File.binread("#{ROOT}/#{name}"), mode: File.stat("#{ROOT}/#{name}").mode)
    end
    git = ["git", "-C", scratch("source"), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    [%w[init -q], %w[add .], %w[commit -qm source]].each { succeed(*git, *_1) }
    scratch("source")
  end
end
