# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "string_set"
  spec.version = "0.1.0"
  spec.authors = ["The Rockpool contributors"]
  spec.license = "MIT"
  spec.summary = "A set of byte strings outside Ruby's object heaps: a C extension with a named heap"
  spec.required_ruby_version = ">= 3.1"
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.files = %w[lib/string_set.rb ext/string_set/extconf.rb ext/string_set/string_set.c]
  spec.extensions = ["ext/string_set/extconf.rb"]
  spec.add_dependency "rockpool"
end
