# frozen_string_literal: true

desc "Run every linter"
task lint: %w[lint:ruby lint:shell lint:rust lint:types]

namespace :lint do
  desc "Run RuboCop"
  task(:ruby) { sh "rubocop" }

  desc "Run ShellCheck"
  task :shell do
    scripts = Dir["{bin,.ci}/**/*"].select { File.file?(_1) && File.binread(_1, 32).to_s.match?(/\A#!.*sh$/) }
    sh "shellcheck", "--exclude=SC1091", *scripts
  end

  desc "Run rustfmt and clippy"
  task :rust do
    sh(*%w[cargo fmt --all --check])
    sh CARGO_BUILD.environment, *%w[cargo clippy --workspace --all-targets --release -- -D warnings]
  end
end
