# frozen_string_literal: true

require "test_helper"
require "fiddle"
require "rockpool/abi"
require_relative "../support/scratch"
require_relative "probing"

# The header, rockpool/mkmf, and what becomes of a built extension when the gem changes.
class BuildingTest < Minitest::Test
  include Probing
  include Scratch

  SOURCE = <<~C
    #include <ruby.h>
    #include <rockpool.h>
    #ifdef __cplusplus
    extern "C"
    #endif
    void Init_tiny(void) { rockpool_alloc(rockpool_heap_open("tiny", 0), 64); }
  C

  def test_the_header_alone_is_valid_c99_and_cxx
    header = "#{ROOT}/include/rockpool.h"
    [%w[-xc -std=c99], %w[-xc++ -std=c++11]].each do |language|
      assert_success run_command("cc", *language, *%w[-pedantic -Wall -Wextra -Werror -fsyntax-only], header)
    end
  end

  def test_every_function_in_the_header_is_exported
    functions = File.read("#{ROOT}/include/rockpool.h").scan(/^\w.*\b(rockpool_\w+)\(/).flatten

    assert_includes functions, "rockpool_stat"
    functions.each { assert_equal Fiddle::Handle::DEFAULT[_1], Rockpool::ABI.address("test", 1, _1) }
  end

  def test_builds_however_extconf_lists_its_sources
    setups = ["$objs = %w[tiny.o]", "$srcs = %w[tiny.c]; create_header", "$CFLAGS += ' -Werror'"]
    setups.each_with_index do |setup, index|
      assert_equal "64\n", assert_success(load_tiny(build_tiny("tiny#{index}", setup:)))
    end
  end

  def test_builds_cxx_and_builds_again_in_the_same_folder
    skip "this Ruby's C++ compiler is missing" unless system("command -v #{RbConfig::CONFIG["CXX"][/\S+/]} >/dev/null")

    2.times { assert_equal "64\n", assert_success(load_tiny(build_tiny("tiny", file: "tiny.cpp"))) }
  end

  def test_an_extension_outlives_the_gem_that_it_was_built_against
    tiny = build_tiny("tiny", gem: other_gem { _1 })
    FileUtils.rm_rf(scratch("other gem"))

    assert_equal "64\n", assert_success(load_tiny(tiny))
  end

  def test_another_abi_version_is_a_load_error
    tiny = build_tiny("tiny", gem: other_gem { _1.sub("ROCKPOOL_ABI_VERSION 1", "ROCKPOOL_ABI_VERSION 99") })

    assert_match(/tiny was built for version 99 of Rockpool's C ABI, .* has version 1: .*\(LoadError\)/,
                 load_tiny(tiny).err)
  end

  def test_a_function_of_a_later_gem_is_a_load_error
    tiny = build_tiny("tiny", gem: other_gem { _1.sub(/^void rockpool_free/, "int rockpool_later(void);\n\\0") })

    assert_match(/tiny needs rockpool_later, which rockpool .* lacks.*\(LoadError\)/, load_tiny(tiny).err)
  end

  def test_a_preloaded_library_of_another_version_is_left_alone
    skip "needs glibc's loader" unless Rockpool::Native.malloc_replaceable?
    source = write_file("old.c", <<~C)
      #include <stdlib.h>
      void *rockpool_internals(void) { static long fingerprint = 1; return &fingerprint; }
      void rockpool_heap_open(void) { abort(); }
      void rockpool_alloc(void) { abort(); }
    C
    assert_success run_command("cc", "-shared", "-fPIC", source, "-o", scratch("old.so"))

    assert_equal "64\n", assert_success(load_tiny(build_tiny("tiny"), env: { "LD_PRELOAD" => scratch("old.so") }))
  end

  private

  # Enough of a gem to build against, with the header that the block makes of ours.
  def other_gem
    %w[lib/rockpool/mkmf.rb lib/rockpool/mkmf/link.rb].each do |name|
      write_file("other gem/#{name}", File.read("#{ROOT}/#{name}"))
    end
    write_file("other gem/include/rockpool.h", yield(File.read("#{ROOT}/include/rockpool.h")))
    scratch("other gem")
  end

  def build_tiny(folder, gem: ROOT, setup: "", file: "tiny.c")
    write_file("#{folder}/#{file}", SOURCE)
    write_file("#{folder}/extconf.rb", %(require "rockpool/mkmf"\n#{setup}\ncreate_makefile("tiny")))
    build_extension("extconf.rb", scratch(folder), ruby: [RbConfig.ruby, "-I#{gem}/lib"])
    scratch("#{folder}/tiny")
  end

  def load_tiny(path, env: {}) = run_command(*RUBY, "-r#{path}", "-e", "p GC.stat_heap(:tiny, :live_bytes)", env:)
end
