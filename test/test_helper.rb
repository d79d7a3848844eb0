# frozen_string_literal: true

$LOAD_PATH.unshift File.expand_path("../lib", __dir__)
# Otherwise Minitest loads a plugin from every installed gem, Rails included.
ENV["MT_NO_PLUGINS"] = "1"

require "minitest/autorun"
require "rbs/test/setup" if ENV.key?("RBS_TEST_TARGET")
require "rockpool"
require_relative "support/subprocesses"

Minitest::Test.include Subprocesses
