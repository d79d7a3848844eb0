# frozen_string_literal: true

# Writes a Makefile that leaves the work to cargo. RubyGems' own Cargo builder makes one library; we need two.

require "shellwords"
require_relative "cargo_build"

build = Rockpool::CargoBuild.new(target_dir: File.expand_path("target"))
missing = build.missing_tool
abort missing if missing

step = [RbConfig.ruby, "--disable-gems", "-r", File.expand_path("cargo_build.rb", __dir__), "-e"].shelljoin.gsub("$",
                                                                                                                 "$$")

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  all:
  \t#{step} 'Rockpool::CargoBuild.new(target_dir: "target").compile'

  install:
  \t#{step} 'Rockpool::CargoBuild.new(target_dir: "target").install(ARGV[0])' "$(DESTDIR)$(sitearchdir)"

  clean:
  \trm -rf target

  .PHONY: all install clean
MAKE
