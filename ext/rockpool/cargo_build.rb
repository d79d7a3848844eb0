# frozen_string_literal: true

require "fileutils"
require_relative "../../lib/rockpool/native"

module Rockpool
  # Builds the extension and the malloc library for the running Ruby. Both `gem install` and `rake compile` use it.
  class CargoBuild
    MANIFEST = File.expand_path("../../Cargo.toml", __dir__)

    # The malloc library knows nothing of Ruby, so several Rubies can share +malloc_target_dir+.
    def initialize(target_dir:, malloc_target_dir: target_dir)
      @target_dir = File.expand_path(target_dir)
      @malloc_target_dir = File.expand_path(malloc_target_dir)
    end

    def missing_tool = nil

    # What cargo needs to build against this Ruby.
    def environment
      env = { "RUBY" => RbConfig.ruby, "CARGO_TARGET_DIR" => @target_dir }
      # Rust links musl statically by default, and then cannot make a shared library.
      env["RUSTFLAGS"] = "#{ENV.fetch("RUSTFLAGS", "")} -C target-feature=-crt-static" if RUBY_PLATFORM.include?("musl")
      env
    end

    # Two runs of cargo: one would give both libraries the same panic strategy and features.
    def compile
      cargo environment, "rustc", "--package", "rockpool", "--lib", "--release", *link_arguments
      return unless Native.malloc_replaceable?

      cargo({ "CARGO_TARGET_DIR" => @malloc_target_dir }, "build", "--package", "rockpool-malloc", "--profile",
            "malloc")
    end

    def install(lib_dir)
      folder = File.join(lib_dir, Native::FOLDER)
      FileUtils.mkdir_p(folder)
      replace File.join(folder, Native::EXTENSION), "#{@target_dir}/release/librockpool.#{RbConfig::CONFIG["SOEXT"]}"
      return unless Native.malloc_replaceable?

      replace File.join(folder, Native::MALLOC),
              "#{@malloc_target_dir}/malloc/#{Native::MALLOC}"
    end

    private

    def cargo(env, command, *arguments)
      system(env, ENV.fetch("CARGO", "cargo"), command, "--manifest-path", MANIFEST, *arguments) or
        abort "rockpool: `cargo #{command}` failed; its messages are above"
    end

    # Ruby's symbols come from the process that loads us, which only macOS's linker has to be told.
    def link_arguments
      RUBY_PLATFORM.include?("darwin") ? ["--", "-C", "link-arg=-Wl,-undefined,dynamic_lookup"] : []
    end

    # Writing over a library in place would crash the processes that have it mapped.
    def replace(path, source)
      return if File.file?(path) && FileUtils.identical?(path, source)

      FileUtils.cp(source, "#{path}.#{Process.pid}")
      File.rename("#{path}.#{Process.pid}", path)
    end
  end
end
