# frozen_string_literal: true

require "rspec/expectations"
require_relative "budget"

RSpec::Matchers.define :allocate_at_most do |limits|
  supports_block_expectations

  define_method(:budget) { Rockpool::Budget.new(**limits.to_h) }

  match { |block| (@excess = budget.excess(Rockpool.measure { block.call })).nil? }

  description { "allocate at most #{budget}" }
  failure_message { "expected the block to allocate at most #{budget}, but it allocated #{@excess}" }
  failure_message_when_negated { "expected the block to allocate more than #{budget}" }
end
