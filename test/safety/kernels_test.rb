# frozen_string_literal: true

require "test_helper"
require_relative "native"

# Other page sizes, huge pages and limits. No setting of the machine is changed: see native/kernels.c.
class SafetyKernelsTest < Minitest::Test
  include NativePrograms

  MIB = 1 << 20

  [16, 64].each do |kib|
    define_method("test_purging_spares_live_neighbours_on_#{kib}_kib_pages") do
      assert_case "kernels", "purging_spares_neighbours", env: { "PAGE_SIZE" => (kib << 10).to_s, **HASTY }
    end
  end

  def test_huge_pages_do_not_bloat_the_heap
    output = assert_success(run_case("kernels", "huge_pages_do_not_bloat", env: { "HUGE_PAGES" => "always" }))
    skip output.lines.first if output.include?("no huge pages")
  end

  def test_exhaustion_under_an_address_limit = assert_case("kernels", "address_limit")

  def test_exhaustion_under_a_data_limit = assert_case("kernels", "data_limit")

  def test_exhaustion_under_strict_overcommit
    assert_case "kernels", "commit_limit", env: { "COMMIT_LIMIT" => (128 * MIB).to_s }
  end

  %i[rlimit_as rlimit_data].each do |limit|
    define_method("test_ruby_boots_with_at_most_12_mib_more_#{limit}_than_on_glibc") do
      on_one_ruby
      assert_operator too_little(limit, preload: true), :<=, too_little(limit, preload: false) + 12
    end

    define_method("test_ruby_raises_no_memory_error_and_goes_on_under_#{limit}") do
      field = limit == :rlimit_as ? "VmSize" : "VmData"
      assert_equal [true, true, true, true], ruby_value(<<~RUBY, preload: true)
        used = File.read("/proc/self/status")[/#{field}:\\s*(\\d+)/, 1].to_i << 10
        Process.setrlimit(#{limit.to_s.delete_prefix("rlimit_").upcase.dump}, used + (200 << 20))
        enough = [30 << 20, 1 << 20, 50_000].map do |size|
          kept = Array.new(10_000).clear
          loop { kept << String.new(capacity: size) }
        rescue NoMemoryError
          kept.each(&:clear).size * size > 140 << 20
        end
        [*enough, Thread.new { Array.new(500_000) { Object.new } }.join && Rockpool.verify]
      RUBY
    end
  end

  private

  # Some lower limits work again, since Ruby then does without a reservation.
  def too_little(limit, preload:) = 112.step(4, -4).find { !boots?(limit, _1, preload:) }

  def boots?(limit, mebibytes, preload:)
    # A Ruby that runs out of memory as it boots may spin for ever.
    limits = { limit => mebibytes * MIB, rlimit_cpu: 1, rlimit_core: 0 }
    result = run_command(RbConfig.ruby, "-e", "print :up", preload:, **limits)
    result.status.success? && result.out == "up" && result.err.empty?
  end
end
