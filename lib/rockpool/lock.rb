# frozen_string_literal: true

module Rockpool
  # A Mutex that puts off timeouts and kills. Ruby wakes one waiter, and if that one is interrupted, the rest sleep on.
  class Lock
    def initialize
      @mutex = Mutex.new
    end

    def synchronize(&block) = Thread.handle_interrupt(Object => :never) { @mutex.synchronize(&block) }
  end
end
