# frozen_string_literal: true

desc "Run every linter"
task lint: %w[lint:ruby lint:rust]

namespace :lint do
  desc "Run RuboCop"
  task(:ruby) { sh "rubocop" }

  desc "Run rustfmt and clippy"
  task :rust do
    sh(*%w[cargo fmt --all --check])
    sh CARGO_BUILD.environment, *%w[cargo clippy --workspace --all-targets --release -- -D warnings]
  end
end
