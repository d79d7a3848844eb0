# frozen_string_literal: true

require "test_helper"
require_relative "../../benches/allocators"

class BenchHarnessTest < Minitest::Test
  def test_candidates_take_turns_at_going_first
    order = []
    samples = Bench.interleave({ "a" => 1, "b" => 2 }, rounds: 3) { |candidate| order.push(candidate).size }

    assert_equal [1, 2, 2, 1, 1, 2], order
    assert_equal({ "a" => [1, 4, 5], "b" => [2, 3, 6] }, samples)
  end

  def test_order_statistics
    assert_equal [2, 2.5], [Bench.median([9, 1, 2]), Bench.median([9, 1, 2, 3])]
    assert_equal 198, Bench.percentile([*1..200].reverse, 99)
    assert_in_delta 4, Bench.geometric_mean([2, 8])
  end

  def test_a_target_compares_medians_with_the_best_other_candidate
    assert Bench::Target.ratio(0.9).met?(row)
    refute Bench::Target.ratio(0.89).met?(row)
    assert Bench::Target.ratio(0.45, of: "slow").met?(row)
    refute Bench::Target.value(89).met?(row)
  end

  def test_a_target_is_a_floor_where_higher_is_better
    assert Bench::Target.ratio(0.45).met?(row(higher_is_better: true))
    refute Bench::Target.ratio(0.46).met?(row(higher_is_better: true))
  end

  def test_a_target_is_not_judged_without_its_candidates
    assert_nil Bench::Target.ratio(1, of: "absent").met?(row)
    assert_includes Bench::Table.new([row(samples: { "rockpool" => [1] })]).to_s, "not judged"
  end

  def test_results_merge_by_row
    Dir.mktmpdir do |folder|
      results = Bench::Results.new("#{folder}/results.json")
      results.merge([row(id: "a"), row(id: "b")])
      results.merge([row(id: "a", samples: { "rockpool" => [1] })])

      assert_equal [row(id: "a", samples: { "rockpool" => [1] }), row(id: "b")], results.rows
    end
  end

  def test_the_manual_replaces_only_its_figures
    page = "before\n<!-- figures: jobs -->\nstale\n<!-- end -->\nbetween\n<!-- figures: fork -->\n<!-- end -->\n"
    manual = Bench::Manual.new([row(id: "jobs/held")])
    filled = manual.fill(page)

    assert_match(/\Abefore\n.*MISSED \(0\.900x\).*between\n.*Not measured/m, filled)
    refute_includes filled, "stale"
    assert_equal filled, manual.fill(filled)
  end

  def test_the_chart_draws_bars_to_scale_and_keeps_titles_as_text
    svg = Bench::Chart.new([row(id: "jobs/held", title: "a < b")]).to_s

    assert_equal [112.5, 125, 250], svg.scan(/class="bar".*? width="([\d.]+)"/).flatten.map(&:to_f)
    assert_includes svg, "a &lt; b"
  end

  def test_a_library_that_exports_no_malloc_is_refused
    skip "needs Linux" unless File.exist?("/proc/self/maps")
    maths = File.read("/proc/self/maps")[%r{/\S*/libm\.so\S*}] or skip "needs glibc"

    error = assert_raises(Bench::Error) { Bench::Allocator.new("maths") { maths }.verify }
    assert_match(/malloc comes from \S*libc\./, error.message)
  end

  private

  def row(**fields)
    samples = { "rockpool" => [90, 1, 500], "fast" => [100], "slow" => [200] }
    Bench::Row.new(id: "row", title: "Row", unit: "ms", samples:, targets: [Bench::Target.ratio(0.5)], **fields)
  end
end
