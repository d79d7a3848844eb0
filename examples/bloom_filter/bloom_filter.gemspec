# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "bloom_filter"
  spec.version = "0.1.0"
  spec.authors = ["The Rockpool contributors"]
  spec.license = "MIT"
  spec.summary = "A Bloom filter: a Rust extension with a named heap"
  spec.required_ruby_version = ">= 3.1"
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.files = Dir.glob("{lib/*.rb,ext/bloom_filter/{extconf.rb,Cargo.*,src/*.rs}}", base: __dir__)
  spec.extensions = ["ext/bloom_filter/extconf.rb"]
  spec.add_dependency "rockpool"
end
