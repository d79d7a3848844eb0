# frozen_string_literal: true

require "minitest"
require_relative "budget"

module Rockpool
  # Memory budgets for Minitest.
  module Assertions
    # Fails if the block allocates more than allowed. Returns the block's value.
    def assert_allocates_at_most(message = nil, objects: nil, bytes: nil, &block)
      budget = Budget.new(objects:, bytes:)
      usage = Rockpool.measure(&block)
      excess = budget.excess(usage)
      assert excess.nil?, message(message) { "Expected at most #{budget} to be allocated, but got #{excess}" }
      usage.value
    end
  end
end

Minitest::Assertions.include Rockpool::Assertions
