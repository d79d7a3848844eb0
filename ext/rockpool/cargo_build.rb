# frozen_string_literal: true

require "fileutils"
require_relative "../../lib/rockpool/native"
require_relative "toolchain"

module Rockpool
  # Builds the extension and the malloc library for the running Ruby. Both `gem install` and `rake compile` use it.
  class CargoBuild
    # The malloc library knows nothing of Ruby, so several Rubies can share +malloc_target_dir+.
    # With +checking+, the pools in both libraries check their invariants and poison free slots.
    def initialize(target_dir:, malloc_target_dir: target_dir, checking: false)
      @checking = checking
      @target_dir = File.expand_path(target_dir)
      @malloc_target_dir = File.expand_path(malloc_target_dir)
    end

    # What cargo needs to build against this Ruby.
    def environment
      env = { "RUBY" => RbConfig.ruby, "CARGO_TARGET_DIR" => @target_dir }
      # Rust links musl statically by default, and then cannot make a shared library.
      env["RUSTFLAGS"] = "#{ENV.fetch("RUSTFLAGS", "")} -C target-feature=-crt-static" if RUBY_PLATFORM.include?("musl")
      env
    end

    # Two runs of cargo: one would give both libraries the same panic strategy and features.
    def install(lib_dir)
      Toolchain.check
      folder = File.join(lib_dir, Native::FOLDER)
      FileUtils.mkdir_p(folder)
      replace File.join(folder, Native::EXTENSION), build_extension
      replace File.join(folder, Native::MALLOC), build_malloc if Native.malloc_replaceable?
    end

    private

    def build_extension
      # Ruby's symbols come from the process that loads us, which only macOS's linker has to be told.
      linking = RUBY_PLATFORM.include?("darwin") ? ["--", "-C", "link-arg=-Wl,-undefined,dynamic_lookup"] : []
      Toolchain.cargo(environment, "rustc", "--package", "rockpool", "--lib", "--release", *features, *linking)
      "#{@target_dir}/release/librockpool.#{RbConfig::CONFIG["SOEXT"]}"
    end

    def build_malloc
      env = { "CARGO_TARGET_DIR" => @malloc_target_dir }
      profile = @checking ? "malloc-checking" : "malloc"
      Toolchain.cargo(env, "build", "--package", "rockpool-malloc", "--profile", profile, *features)
      "#{@malloc_target_dir}/#{profile}/#{Native::MALLOC}"
    end

    def features = @checking ? %w[--features rockpool-pools/checking] : []

    # Writing over a library in place would crash the processes that have it mapped.
    def replace(path, source)
      return if File.file?(path) && FileUtils.identical?(path, source)

      FileUtils.cp(source, "#{path}.#{Process.pid}")
      File.rename("#{path}.#{Process.pid}", path)
    end
  end
end
