# frozen_string_literal: true

require "test_helper"
require_relative "../../benches/allocators"

class BenchTraceTest < Minitest::Test
  PROGRAM = <<~RUBY
    require "fiddle"
    Process.wait(fork { Fiddle.malloc(7_000_001) })
    kept = Thread.new { Fiddle.realloc(Fiddle.malloc(10), 30_000_001) }.value
    Fiddle.free(Fiddle.malloc(20_000_001))
  RUBY

  def test_a_replay_makes_the_recorded_calls_and_none_of_a_forked_child
    skip "the recorder needs glibc" unless RUBY_PLATFORM.match?(/linux(-gnu)?\z/)

    Dir.mktmpdir do |folder|
      trace = "#{folder}/program.trace"
      Bench::Traces.recording(trace) do |recorder, save|
        Bench.run(RbConfig.ruby, "-e", PROGRAM, env: recorder.env)
        save.call
      end

      assert_equal %w[20000001 30000001], Bench.run(Bench::Native.program, "histogram", trace).scan(/\b\d+000001\b/)
      assert_replayed Bench::Allocator["glibc"].measure(Bench::Native.program, "replay", trace)
    end
  end

  private

  def assert_replayed(figures)
    assert_operator figures[:threads], :>=, 2
    assert_in_delta 20_000_001.0 / (1 << 20), figures[:peak_asked_mib] - figures[:final_asked_mib], 8
    assert_operator figures[:peak_mib], :>=, 47, "the blocks were not written to"
  end
end
