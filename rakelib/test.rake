# frozen_string_literal: true

desc "Run the Ruby tests: all, or those that the glob in TEST names. Minitest's options go in TESTOPTS"
task test: :compile do
  files = Dir[ENV.fetch("TEST", "test/**/*_test.rb")]
  abort "No test file matches #{ENV.fetch("TEST", nil)}" if files.empty?

  ruby "-Ilib", "-Itest", *files.map { "-r./#{_1}" }, "-e", "", "--", *ENV.fetch("TESTOPTS", "").split, verbose: false
end

namespace :test do
  desc "Run the Rust tests"
  task :rust do
    libraries = { "LD_LIBRARY_PATH" => RbConfig::CONFIG["libdir"] }
    sh CARGO_BUILD.environment.merge(libraries), *%w[cargo test --workspace --release]
  end
end
