# frozen_string_literal: true

# Any way of building a Rust extension will do, such as the rb_sys gem's: nothing of Rockpool's is needed to build.

require "rbconfig"

config = RbConfig::CONFIG
linking = RUBY_PLATFORM.include?("darwin") ? "-- -C link-arg=-Wl,-undefined,dynamic_lookup" : ""
static = RUBY_PLATFORM.include?("musl") ? "RUSTFLAGS=-Ctarget-feature=-crt-static" : ""

File.write("Makefile", <<~MAKE)
  sitearchdir = #{config["sitearchdir"]}
  CARGO_TARGET_DIR ?= target

  all clean:

  install:
  \tRUBY="#{RbConfig.ruby}" #{static} cargo rustc --release --lib #{linking}
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/bloom_filter"
  \tcp "$(CARGO_TARGET_DIR)/release/libbloom_filter.#{config["SOEXT"]}" \\
  \t  "$(DESTDIR)$(sitearchdir)/bloom_filter/bloom_filter.#{config["DLEXT"]}"
  \trm -rf target
MAKE
