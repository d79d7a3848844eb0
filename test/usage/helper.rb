# frozen_string_literal: true

require "test_helper"
require_relative "../support/servers"
require_relative "fixtures/workload"

# Checks figures against what Workload is known to allocate.
module UsageHelper
  FIXTURES = File.join(__dir__, "fixtures")
  FOLLOWS_THREADS = RUBY_VERSION >= "3.2"
  MALLOC = Rockpool::Native.malloc_replaceable?

  # The value of `code` in a process with Workload, and with the allocator where there is one.
  def measured(code, preload: MALLOC, **options)
    ruby_value("require '#{FIXTURES}/workload'\n#{code}", preload:, **options)
  end

  # `beside_threads` says that other threads ran meanwhile, which Ruby 3.1 cannot tell apart.
  def assert_units(units, figures, beside_threads: false)
    if beside_threads && !FOLLOWS_THREADS
      assert_nil figures.fetch(:objects)
    else
      assert_in_epsilon units * Workload::OBJECTS, figures.fetch(:objects), 0.01
    end
    assert_malloc_units(units, figures)
  end

  def assert_malloc_units(units, figures)
    return assert_nil figures.fetch(:malloc_bytes) unless MALLOC

    assert_in_epsilon units * Workload::BLOCKS * Workload::BLOCK_BYTES, figures.fetch(:malloc_bytes), 0.01
  end

  def need_gem(name)
    skip "#{name} is not installed for this Ruby" if Gem::Specification.find_all_by_name(name).empty?
  end

  # Yields the environment for a fixture that records each finished request and job, and a reader of the records.
  def recording
    skip "signatures are checked only in this process" if ENV.key?("RBS_TEST_TARGET")
    Dir.mktmpdir do |dir|
      path = File.join(dir, "records")
      File.write(path, "")
      records = lambda do |count|
        wait_until("#{count} records") { File.read(path).count("\n") >= count }
        File.readlines(path).map { |line| JSON.parse(line, symbolize_names: true) }
      end
      yield preload_env(MALLOC).merge("RECORDS" => path), records
    end
  end
end
