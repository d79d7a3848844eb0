# frozen_string_literal: true

require "test_helper"
require_relative "native"

# Blocks that cross between allocators, or between the interfaces of one.
class SafetyOwnersTest < Minitest::Test
  include NativePrograms

  JEMALLOC = "libjemalloc.so.2"

  %w[deep_bound_library libc_handle].each do |source|
    define_method("test_a_block_from_a_#{source}_goes_back_to_glibc") do
      assert_case "owners", source, env: { "LIBRARY" => build("deep.c", *LIBRARY, as: "libdeep.so") }
    end
  end

  def test_a_block_from_libc_through_ffi_goes_back_to_glibc
    on_one_ruby
    assert_equal [true, "contents", true, 0], ruby_value(<<~RUBY, preload: true)
      require "ffi"
      libc, process = [FFI::Library::LIBC, FFI::Library::CURRENT_PROCESS].map do |library|
        Module.new do
          extend FFI::Library
          ffi_lib library
          attach_function :malloc, [:size_t], :pointer
          attach_function :realloc, %i[pointer size_t], :pointer
          attach_function :malloc_usable_size, [:pointer], :size_t
          attach_function :free, [:pointer], :void
        end
      end
      ours = -> { GC.stat_heap(:malloc_large, :live_bytes) >> 26 }
      block = process.realloc(libc.malloc(100).tap { _1.put_string(0, "contents") }, 1 << 28)
      answers = [process.malloc_usable_size(block) >= 1 << 28, block.read_string, ours.call.zero?]
      process.free(block)
      [*answers, File.read("/proc/self/maps").scan(/^\#{(block.address & ~4095).to_s(16)}-/).size]
    RUBY
  end

  def test_the_first_of_two_preloaded_allocators_owns_the_whole_family
    ours = preload_env(true).fetch("LD_PRELOAD")
    assert_case "owners", "whole_family", env: { "LD_PRELOAD" => "#{ours} #{JEMALLOC}", "OWNER" => "rockpool" }
    assert_case "owners", "whole_family", env: { "LD_PRELOAD" => "#{JEMALLOC} #{ours}", "OWNER" => "jemalloc" }
  end

  def test_rockpool_owns_the_whole_family_in_a_program_linked_to_jemalloc
    assert_case build("owners.c", "-l:#{JEMALLOC}", as: "linked"), "whole_family", env: { "OWNER" => "rockpool" }
  end

  def test_the_user_is_told_that_rockpool_replaces_a_preloaded_jemalloc
    on_one_ruby
    assert_replaces_jemalloc RbConfig.ruby, "LD_PRELOAD" => JEMALLOC
  end

  def test_the_user_is_told_that_rockpool_replaces_a_jemalloc_linked_into_ruby
    on_one_ruby
    skip "this Ruby has no shared library" unless RbConfig::CONFIG["ENABLE_SHARED"] == "yes"
    libraries = ["-Wl,--no-as-needed", "-l:#{JEMALLOC}", *RbConfig::CONFIG["LIBRUBYARG_SHARED"].split]
    assert_replaces_jemalloc build("ruby.c", *ruby_headers, *libraries, as: "ruby-jemalloc")
  end

  def test_a_wrong_size_given_to_a_sized_free_does_no_harm = assert_case("owners", "wrong_sizes")

  def test_a_late_extension_mixes_new_delete_xmalloc_and_free
    answer = ruby_value(<<~RUBY, preload: true)
      had_cxx = File.read("/proc/self/maps").include?("libstdc++")
      require #{late_extension.dump}
      live = -> { GC.start || GC.stat_heap(:malloc, :live_bytes) }
      before = live.call
      200.times { [1, 24, 1000, 5000, 16_400, 70_000].each { |size| Late.mix(size) } }
      [had_cxx, live.call - before < 100_000, Late.throws_bad_alloc?(1 << 60), Rockpool.verify]
    RUBY
    assert_equal [false, true, true, true], answer
  end

  private

  def assert_replaces_jemalloc(ruby, env = {})
    command = [ruby, "-I#{ROOT}/lib", "-rrockpool", "-e", "p Rockpool.malloc?"]
    result = run_command(ruby, "#{ROOT}/exe/rockpool", "exec", *command, env:)
    assert_equal "true\n", assert_success(result)
    assert_match(/serving malloc in place of \S*jemalloc/, result.err)
  end
end
