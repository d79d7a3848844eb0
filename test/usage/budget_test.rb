# frozen_string_literal: true

require_relative "helper"
require "rockpool/minitest"

class BudgetTest < Minitest::Test
  include UsageHelper

  def test_minitest
    out = run_ruby(<<~RUBY, preload: MALLOC).out
      require "minitest/autorun"
      require "rockpool/minitest"
      class Budgets < Minitest::Test
        # On Ruby 3.1, Minitest's own threads must have gone to sleep for a failure to be certain.
        def setup = (sleep 0.01 until Rockpool.measure { sleep 0.01 }.objects)
        def test_within = assert_equal(7, assert_allocates_at_most(objects: 110) { 100.times { Object.new }; 7 })
        def test_objects = assert_allocates_at_most("too many", objects: "1k") { 2000.times { Object.new } }
        def test_bytes = assert_allocates_at_most(bytes: "1 MB") { "x" * (2 << 20) }
      end
    RUBY

    assert_match(/too many.\nExpected at most 1000 objects to be allocated, but got 200\d objects/, out)
    assert_match(MALLOC ? /at most 1048576 bytes \(1.0 MiB\) .* got \d+ bytes \(2.0 MiB\)/ : /needs the allocator/, out)
    assert_match(MALLOC ? /3 runs, .* 2 failures, 0 errors/ : /3 runs, .* 1 failures, 1 errors/, out)
  end

  def test_rspec
    need_gem "rspec-core"
    out = run_ruby(<<~RUBY).out
      require "rspec/autorun"
      require "rockpool/rspec"
      RSpec.describe "budgets" do
        it("is within") { expect { 100.times { Object.new } }.to allocate_at_most(objects: 110) }
        it("is beyond") { expect { 2000.times { Object.new } }.not_to allocate_at_most(objects: 110) }
        it("fails") { expect { 2000.times { Object.new } }.to allocate_at_most(objects: 110) }
        it("cannot tell") { expect { nil }.not_to allocate_at_most(bytes: 1) }
      end
    RUBY

    assert_match(/expected the block to allocate at most 110 objects, but it allocated 200\d objects/, out)
    assert_includes out, "a budget in bytes needs the allocator"
    assert_includes out, "4 examples, 2 failures"
  end

  def test_the_process_total_can_prove_a_pass_but_not_a_failure
    usage = Struct.new(:objects, :process_objects).new(nil, 50)

    assert_nil Rockpool::Budget.new(objects: 50).excess(usage)
    assert_raises(Rockpool::Budget::Unmeasurable) { Rockpool::Budget.new(objects: 49).excess(usage) }
  end

  def test_a_budget_needs_a_valid_limit
    assert_raises(ArgumentError) { assert_allocates_at_most { nil } }
    assert_match(/"lots" for bytes/, assert_raises(ArgumentError) { Rockpool::Budget.new(bytes: "lots") }.message)
  end
end
