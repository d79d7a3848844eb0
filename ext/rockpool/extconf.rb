# frozen_string_literal: true

# Writes a Makefile that leaves the work to cargo. RubyGems' own Cargo builder makes one library; we need two.

require "shellwords"
require_relative "toolchain"

Rockpool::Toolchain.check

install = [
  RbConfig.ruby, "-r", File.expand_path("cargo_build.rb", __dir__),
  "-e", 'Rockpool::CargoBuild.new(target_dir: ENV.fetch("CARGO_TARGET_DIR", "target")).install(ARGV[0])'
].shelljoin.gsub("$", "$$")

# Cargo's folder goes once the libraries are in place: it is a hundred times their size.
File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  .PHONY: all clean install

  all clean:

  install:
  \t#{install} "$(DESTDIR)$(sitearchdir)"
  \trm -rf target
MAKE
