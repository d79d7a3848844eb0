# frozen_string_literal: true

RUBIES = %w[3.1 3.2 3.3 3.4 4.0].freeze

desc "Run the Ruby tests: all, or those that the glob in TEST names. Minitest's options go in TESTOPTS"
task test: :compile do
  require "shellwords"
  files = Dir[ENV.fetch("TEST", "test/**/*_test.rb")]
  abort "No test file matches #{ENV.fetch("TEST", nil)}" if files.empty?

  options = ENV.fetch("TESTOPTS", "").shellsplit
  system(RbConfig.ruby, "-Ilib", "-Itest", *files.map { "-r#{File.expand_path(_1)}" }, "-e", "", "--", *options) or
    abort "The tests failed on Ruby #{RUBY_VERSION}"
end

namespace :test do
  desc "Run the Ruby tests on every supported Ruby, or on those in RUBIES"
  task :rubies do
    failed = ENV.fetch("RUBIES", RUBIES.join(" ")).scan(/[^\s,]+/).reject do |version|
      puts "== Ruby #{version}"
      system("bin/ruby", version, "-S", "rake", "test")
    end
    abort "The tests failed on Ruby #{failed.join(", ")}" if failed.any?
  end

  desc "Run the Rust tests"
  task :rust do
    # The extension's tests start a Ruby of their own, and so link to it.
    env = CARGO_BUILD.environment.merge("LD_LIBRARY_PATH" => RbConfig::CONFIG["libdir"])
    sh env, *%w[cargo test --workspace --release]
    sh env, *%w[cargo test --package rockpool-pools --profile checking --features checking]
  end
end
