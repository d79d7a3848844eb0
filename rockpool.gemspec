# frozen_string_literal: true

require_relative "lib/rockpool/version"

Gem::Specification.new do |spec|
  spec.name = "rockpool"
  spec.version = Rockpool::VERSION
  spec.authors = ["The Rockpool contributors"]
  spec.license = "MIT"
  spec.summary = "A pool allocator for Ruby that shows where memory goes"
  spec.description = "Serves a Ruby process's malloc from variable-width pools, reports them through GC.stat_heap, " \
                     "and measures what each request and job costs in memory."
  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["Rust (cargo)", "libclang"]
  spec.metadata["rubygems_mfa_required"] = "true"

  sources = Dir.glob("{Cargo.*,LICENSE,*.md,{docs,exe,ext,include,lib,monitoring,sig}/**/*}", base: __dir__)
  spec.files = sources.grep_v(%r{/target/|\.(so|bundle|o)\z}).select { File.file?(File.join(__dir__, _1)) }
  spec.bindir = "exe"
  spec.executables = ["rockpool"]
  spec.extensions = ["ext/rockpool/extconf.rb"]
end
