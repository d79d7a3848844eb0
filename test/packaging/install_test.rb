# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"

# Installs the gem outside the checkout, as a user does.
class InstallTest < Minitest::Test
  include Scratch

  MALLOC = "#{Rockpool::Native.malloc_replaceable?}\n".freeze
  GEM = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"].freeze
  BUNDLE = [RbConfig.ruby, "-S", "bundle"].freeze
  PROBE = "require 'rockpool'; p Rockpool.malloc?"

  def test_gem_build_and_install
    assert_success install_gem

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
    reuse_built_crates
    succeed(*BUNDLE, "install")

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

  def outside(*command, env: {})
    home = { "GEM_HOME" => scratch("gems"), "CARGO_TARGET_DIR" => scratch("target"), "RUBYLIB" => nil }
    run_command(*command, env: home.merge(env), chdir: scratch, timeout: 600)
  end

  def succeed(*command) = assert_success(outside(*command))

  def install_gem(env = {})
    assert_success run_command(*GEM, "build", "rockpool.gemspec", "--output", scratch("rockpool.gem"), chdir: ROOT)
    reuse_built_crates unless env.key?("CARGO")
    outside(*GEM, "install", "--local", "--no-document", "--install-dir", scratch("gems"), "rockpool.gem", env:)
  end

  def assert_install_fails(message, env)
    result = install_gem(env)

    refute_predicate result.status, :success?
    assert_match message, result.out + result.err
  end

  # Saves compiling other people's crates again. Ours are built from the installed sources.
  def reuse_built_crates
    FileUtils.mkdir_p(target = scratch("target/release"))
    built = Dir["#{ROOT}/target/ruby-#{RUBY_VERSION}/release/{.fingerprint,build,deps}"]
    succeed("cp", "-a", *built, target) if built.any?
    FileUtils.rm_rf(Dir["#{target}/{.fingerprint,build,deps}/*rockpool*"])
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
