# frozen_string_literal: true

CBINDGEN = %w[cbindgen --quiet --config ext/abi/cbindgen.toml ext/abi/src/lib.rs].freeze

desc "Generate include/rockpool.h from ext/abi"
task(:header) { sh(*CBINDGEN, "--output", "include/rockpool.h") }

task lint: %w[lint:header lint:examples]

namespace :lint do
  desc "Check that include/rockpool.h is what ext/abi generates"
  task :header do
    IO.popen(CBINDGEN, &:read) == File.read("include/rockpool.h") or
      abort "include/rockpool.h has drifted from ext/abi: run `rake header`"
  end

  desc "Run rustfmt and clippy on the Rust example"
  task :examples do
    manifest = %w[--manifest-path examples/bloom_filter/ext/bloom_filter/Cargo.toml]
    sh "cargo", "fmt", *manifest, "--check"
    sh CARGO_BUILD.environment, "cargo", "clippy", *manifest, *%w[--release --locked -- -D warnings]
  end
end

namespace :bench do
  desc "Time named heaps beside ruby_xmalloc and Fiddle"
  task(heaps: :compile) { ruby "-Ilib", "benches/heaps.rb" }
end
