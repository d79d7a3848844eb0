# frozen_string_literal: true

require "test_helper"
require_relative "../../benches/allocators"

class BenchClassFitTest < Minitest::Test
  def setup
    @fit = Bench::ClassFit.new([16, 1024, 2048])
  end

  def test_rounding_is_a_share_of_the_bytes_that_pools_serve
    assert_in_delta 48.0 / 2000, @fit.rounding({ 1000 => 2, 5000 => 9 }), 1e-9
    assert_in_delta 16.0 / 2000, @fit.rounding({ 1000 => 2 }, [1008]), 1e-9
  end

  def test_the_size_that_saves_most_comes_first
    assert_equal [112, 1504], @fit.additions([{ 1500 => 10, 100 => 10, 5000 => 99 }], 3)
  end

  def test_a_trace_for_judging_has_no_say_in_the_fit
    table = @fit.table({ "a" => { 1500 => 1 } }, { "b" => { 100 => 1000 } })
    assert_includes table, "best first: 1504."
    assert_match(/b \(judging\)( \| 924.00% *){4} \| 12.00%/, table)
  end
end
