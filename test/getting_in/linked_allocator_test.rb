# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"

# Interpreters that bring an allocator of their own, as `./configure --with-jemalloc` makes them.
class LinkedAllocatorTest < Minitest::Test
  include Scratch

  MAIN = <<~C
    #include <ruby.h>
    int main(int argc, char **argv) {
        ruby_sysinit(&argc, &argv);
        RUBY_INIT_STACK;
        ruby_init();
        return ruby_run_node(ruby_options(argc, argv));
    }
  C
  BUILT_IN = <<~C
    #include <stddef.h>
    void *__libc_malloc(size_t);
    void *malloc(size_t size) { return __libc_malloc(size); }
  C

  def boot_ruby_linked_with(*inputs)
    skip "needs glibc and a shared libruby" unless Rockpool::Native.malloc_replaceable? && shared_ruby?
    headers, arch_headers, libdir, name = RbConfig::CONFIG.values_at(*%w[rubyhdrdir rubyarchhdrdir libdir RUBY_SO_NAME])
    assert_success run_command("gcc", "-o", scratch("ruby"), "-I#{headers}", "-I#{arch_headers}",
                               write_file("main.c", MAIN), "-Wl,--no-as-needed", *inputs,
                               "-L#{libdir}", "-Wl,-rpath,#{libdir}", "-l#{name}")
    run_command(scratch("ruby"), "-I#{ROOT}/lib", "-rrockpool/boot", "-e", "p Rockpool.malloc?")
  end

  def shared_ruby? = RbConfig::CONFIG["ENABLE_SHARED"] == "yes"

  def test_takes_over_from_a_linked_jemalloc
    result = boot_ruby_linked_with("-l:libjemalloc.so.2")

    assert_equal "true\n", assert_success(result)
    assert_match(/in place of \S*libjemalloc.so.2, which is loaded but idle/, result.err)
  end

  def test_leaves_the_whole_family_to_an_allocator_inside_the_program
    result = boot_ruby_linked_with(write_file("malloc.c", BUILT_IN))

    assert_equal "false\n", assert_success(result)
    assert_match(/#{scratch("ruby")} has an allocator built in/, result.err)
  end
end
