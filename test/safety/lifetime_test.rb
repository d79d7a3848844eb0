# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"
require_relative "native"

# The start and the end of a process, and loading late.
class SafetyLifetimeTest < Minitest::Test
  include NativePrograms
  include Scratch

  %w[through_loader through_new_thread through_fork_handlers through_thread_keys with_no_keys_left].each do |way|
    define_method("test_the_first_malloc_#{way}") do
      on_one_ruby
      library = build("early.c", *LIBRARY, "-Wl,-z,initfirst", as: "libearly.so")
      assert_case build("empty.c", library, as: "early"), way
    end
  end

  def test_exit_handlers_and_destructors_allocate_after_the_vm_is_gone
    result = run_ruby("require #{late_extension.dump}; Late.allocate_at_exit", preload: true, env: HASTY)
    expected = { "thread-local destructor" => 2, "key destructor" => 4, "exit handler" => 1, "static destructor" => 1 }
    assert_equal expected, assert_success(result).lines(chomp: true).tally
  end

  def test_the_process_ends_when_its_main_thread_leaves_first
    assert_case "threads", "main_thread_leaves_first", env: HASTY
  end

  def test_the_gem_loads_once_other_libraries_have_used_up_static_tls
    library = File.binread(build("static_tls.c", *LIBRARY, as: "static_tls.so"))
    400.times { write_file("#{_1}/static_tls.so", library) }
    result = run_command(*RUBY, "-e", <<~RUBY, scratch)
      begin
        Dir["\#{ARGV[0]}/*/*.so"].each { require _1 }
      rescue LoadError => error
        puts error.message[/static TLS/]
      end
      require "rockpool"
      p Thread.new { Rockpool.measure { Array.new(100) { +"x" } }.objects >= 100 }.value
    RUBY
    assert_equal "static TLS\ntrue\n", assert_success(result)
  end
end
