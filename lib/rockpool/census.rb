# frozen_string_literal: true

module Rockpool
  # Rockpool.verify found a page whose records contradict each other.
  class HeapCorruption < StandardError; end

  # What one walk over the pools' page records found, in all heaps.
  class Census
    MAX_WORKERS = 64
    MAP_CELLS = 4096

    # The pages of one slot size. Large blocks have no +slot_size+, and count as one page each.
    Pool = Struct.new(:slot_size, :pages, :sealed_pages, :live_slots, :free_slots, :live_bytes, :resident_bytes,
                      :pages_by_fullness, keyword_init: true)

    # The heap in address order, without its gaps. Each cell is its live and its resident bytes.
    Map = Struct.new(:cell_bytes, :cells)

    class << self
      def take(workers:) = new(CensusWalk.run(positive(workers, "workers"), false))

      def verify(workers:)
        address, fault = CensusWalk.run(positive(workers, "workers"), true).fault
        raise HeapCorruption, "#{fault}, at 0x#{address.to_s(16)}" if fault

        true
      end

      def positive(count, name)
        return [count, 1 << 30].min if count.is_a?(Integer) && count.positive?

        raise ArgumentError, "#{name} must be a positive Integer, not #{count.inspect}"
      end
    end

    def initialize(walk)
      @walk = walk
    end

    def pools = @pools ||= @walk.pools.map { |slot_size, figures| Pool.new(slot_size:, **figures) }.freeze

    def pages = pools.sum(&:pages)

    def live_bytes = pools.sum(&:live_bytes)

    def resident_bytes = pools.sum(&:resident_bytes)

    def map(cells: MAP_CELLS) = Map.new(*@walk.map(Census.positive(cells, "cells")))

    # The threads that walked, the caller among them.
    def workers = @walk.workers

    # Milliseconds by phase.
    def phases = @walk.phases

    def to_h = { pages:, live_bytes:, resident_bytes:, workers:, phases:, pools: pools.map(&:to_h), map: map.to_h }

    def inspect
      "#<#{self.class} #{pages} pages, #{Units.bytes(live_bytes)} live, #{Units.bytes(resident_bytes)} resident>"
    end
  end
end
