# frozen_string_literal: true

SAFETY_CRATES = %w[test/safety/loom test/safety/fuzz].freeze
AARCH64 = "aarch64-unknown-linux-gnu"

def safety_crate(folder) = ["--manifest-path", "#{folder}/Cargo.toml", "--locked", "--target-dir", "target/safety"]

namespace :test do
  desc "Run the allocator's tests SCALE (10) times as long. SEED picks other sequences"
  task safety: :compile do
    env = { "SCALE" => ENV.fetch("SCALE", "10") }
    sh env, *%w[cargo test --package rockpool-pools --release]
    sh env, *%w[cargo test --package rockpool-pools --profile checking --features checking]
    sh env, RbConfig.ruby, "-S", "rake", "test", "TEST=test/safety/*_test.rb"
  end

  desc "Check the allocator's protocols with loom. LOOM_MAX_PREEMPTIONS (2) searches deeper"
  task(:loom) { sh "cargo", "test", *safety_crate("test/safety/loom"), "--lib", "--", "--nocapture" }

  desc "Fuzz the allocator against its model for MINUTES (10), on pages of PAGE_KIB (4). Needs cargo-fuzz"
  task :fuzz do
    system("cargo fuzz --version", %i[out err] => File::NULL) or abort "Run `cargo install --locked cargo-fuzz` first"
    mkdir_p %w[tmp/fuzz/corpus tmp/fuzz/faults]
    # Only a sanitizer would need a nightly toolchain, and none can see inside the pools.
    sh(*%w[cargo fuzz run --fuzz-dir test/safety/fuzz --target-dir target/fuzz --sanitizer none],
       "steps", "tmp/fuzz/corpus", "--", "-max_total_time=#{(Float(ENV.fetch("MINUTES", 10)) * 60).ceil}",
       "-max_len=1024", "-len_control=0", "-artifact_prefix=tmp/fuzz/faults/")
  end

  desc "Run threads, Ractors, forks, signals, interrupts, compaction and monitoring at once, for MINUTES (30)"
  task soak: :compile do
    require_relative "../lib/rockpool/preload"
    require_relative "../test/safety/soak/supervisor"
    soak = Soak::Supervisor.new(seconds: Float(ENV.fetch("MINUTES", 30)) * 60, env: Rockpool::Preload.environment)
    soak.run
    soak.check_memory
  rescue Soak::Supervisor::Failure => e
    abort "The soak failed: #{e.message}"
  end

  desc "Run the allocator's tests for aarch64 Linux, under qemu. Needs micromamba"
  task :aarch64 do
    require_relative "../benches/support"
    require_relative "../benches/support/debian"
    sh "bin/setup", "cross"
    # Debian 12's qemu aborts when a child of a process with threads starts one.
    ENV["PATH"] = "#{Bench::Debian.unpack("qemu-user", release: "trixie")}/usr/bin:#{ENV.fetch("PATH")}"
    cargo = ->(*arguments) { sh "bin/cross-cargo", *arguments, "--target", AARCH64, "--target-dir", "target/cross" }
    ENV["RUST_TEST_THREADS"] = "1"
    cargo.call(*%w[test --package rockpool-pools --profile checking --features checking,preloaded --lib --tests])
    cargo.call(*%w[build --package rockpool-malloc --profile malloc])
    ruby "-Itest", "test/safety/aarch64.rb", "target/cross/#{AARCH64}/malloc/librockpool_malloc.so"
  end

  desc "Type-check the allocator and the extension for macOS and for musl, as on Alpine. Needs micromamba"
  task :targets do
    # Ruby's bindings come from this machine's headers, which is enough to check our code but not to build it.
    env = { "BINDGEN_EXTRA_CLANG_ARGS" => "--target=#{RbConfig::CONFIG["host"]}",
            "RUSTFLAGS" => "-D warnings -C target-feature=-crt-static" }
    check = %w[bin/cross-cargo check --package rockpool --target-dir target/cross --target]
    sh({ **env, "RBCONFIG_target_os" => "darwin" }, *check, "aarch64-apple-darwin")
    # conda-forge has no standard library for musl, so it is checked from source.
    sh({ **env, "RBCONFIG_target_os" => "linux-musl", "RUSTC_BOOTSTRAP" => "1" },
       *check, "x86_64-unknown-linux-musl", "-Zbuild-std")
  end
end

namespace :lint do
  desc "Run rustfmt and clippy on the loom and fuzz crates, and on the checking build"
  task :safety do
    strict = %w[--all-targets -- -D warnings]
    SAFETY_CRATES.each do |folder|
      sh "cargo", "fmt", "--check", "--manifest-path", "#{folder}/Cargo.toml"
      sh "cargo", "clippy", *safety_crate(folder), "--no-default-features", *strict
    end
    sh CARGO_BUILD.environment, *%w[cargo clippy --package rockpool-pools --release --features checking], *strict
  end
end

task lint: "lint:safety"
task "test:rust" => "test:loom"
