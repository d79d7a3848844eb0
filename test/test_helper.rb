# frozen_string_literal: true

$LOAD_PATH.unshift File.expand_path("../lib", __dir__)

require "minitest/autorun"
require "rockpool"
require_relative "support/subprocesses"

Minitest::Test.include Subprocesses
