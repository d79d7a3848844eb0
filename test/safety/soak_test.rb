# frozen_string_literal: true

require "test_helper"
require "stringio"
require_relative "soak/supervisor"

# A few seconds of the soak. `rake test:soak` runs the rest, and judges its memory.
class SafetySoakTest < Minitest::Test
  def test_every_activity_takes_turns_while_the_profiler_samples_hard
    env = preload_env(true).merge("ROCKPOOL_PROFILE_SAMPLE_BYTES" => "4k")
    turns = Soak::Supervisor.new(seconds: 3, env:, rests: 1, log: StringIO.new).run
    %w[requests forks signals kills timeouts compaction monitoring].each { assert_operator turns.fetch(_1), :>, 0 }
  end

  def test_a_leak_fails_the_check_for_level_memory
    env = preload_env(true).merge("RUBYOPT" => "-r#{__dir__}/soak/leak.rb")
    soak = Soak::Supervisor.new(seconds: 1, env:, rests: 4, log: StringIO.new).tap(&:run)
    failure = assert_raises(Soak::Supervisor::Failure) { soak.check_memory }
    assert_match(/memory grew.*MiB and live blocks/, failure.message)
  end
end
