# frozen_string_literal: true

# The signatures extend those of Ruby's own GC.stat_heap, which only a recent rbs has.
RBS_RUBY = %w[bin/ruby 4.0].freeze

def rbs_options
  require "yaml"
  ["-I", "sig", *YAML.load_file("sig/manifest.yaml").fetch("dependencies").flat_map { ["-r", _1.fetch("name")] }]
end

namespace :lint do
  desc "Check that the signatures in sig/ are valid"
  task(:types) { sh(*RBS_RUBY, "-S", "rbs", *rbs_options, "validate") }
end

namespace :test do
  desc "Run the tests that stay in one process, checking each call in lib/ against its signature"
  task :types do
    checks = {
      "RBS_TEST_TARGET" => "Rockpool,Rockpool::*", "RBS_TEST_OPT" => rbs_options.join(" "),
      "RBS_TEST_LOGLEVEL" => "error"
    }
    sh checks, *RBS_RUBY, "-S", "rake", "test"
  end
end
