# frozen_string_literal: true

CBINDGEN = %w[cbindgen --quiet --config ext/abi/cbindgen.toml ext/abi/src/lib.rs].freeze

desc "Generate include/rockpool.h from ext/abi"
task(:header) { sh(*CBINDGEN, "--output", "include/rockpool.h") }

task lint: "lint:header"

namespace :lint do
  desc "Check that include/rockpool.h is what ext/abi generates"
  task :header do
    IO.popen(CBINDGEN, &:read) == File.read("include/rockpool.h") or
      abort "include/rockpool.h has drifted from ext/abi: run `rake header`"
  end
end

namespace :bench do
  desc "Time named heaps beside ruby_xmalloc and Fiddle"
  task(heaps: :compile) { ruby "-Ilib", "benches/heaps.rb" }
end
