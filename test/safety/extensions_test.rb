# frozen_string_literal: true

require "test_helper"
require_relative "native"

# Real extensions, in loops. Debian builds them for its own Ruby only.
class SafetyExtensionsTest < Minitest::Test
  include NativePrograms

  MIB = 1 << 20

  %w[nokogiri ffi sassc grpc vips oj sqlite3 openssl].each do |name|
    define_method("test_#{name}_gives_the_same_results_and_reaches_a_plateau") do
      on_one_ruby
      plain = loop_of(name, rounds: 1, preload: false)
      pooled = loop_of(name, rounds: 12 * SCALE, preload: true)
      assert_equal plain["digests"], pooled["digests"].uniq

      middle, late = pooled["resident"].each_slice(4 * SCALE).drop(1)
      assert_operator late.min, :<=, middle.max + (2 * MIB), pooled["resident"]
      assert_operator pooled["allocated"], :>, 20 * MIB, "too little work for a leak to show"
    end
  end

  private

  def loop_of(name, rounds:, preload:)
    command = [*RUBY, "#{__dir__}/workloads/extensions.rb", name, rounds.to_s]
    JSON.parse(assert_success(run_command(*command, preload:, env: HASTY, timeout: 120 * SCALE)))
  end
end
