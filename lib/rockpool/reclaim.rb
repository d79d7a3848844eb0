# frozen_string_literal: true

module Rockpool
  # Gives memory back once a process that has grown falls idle. No malloc can return what Ruby has not collected.
  module Reclaim
    Configuration.setting :reclaim, :boolean, default: true
    Configuration.setting :reclaim_after, :duration, default: 3, min: 0.01
    Configuration.setting :reclaim_growth, :size, default: 8 << 20

    # A collection's cost rises with the heap, so the growth that repays it does too.
    MIN_SHARE_OF_HEAP = 0.1

    # Ruby frees at most about a third of its empty object pages in one collection.
    MAX_COLLECTIONS = 64
    WORTH_ANOTHER_BYTES = 1 << 20
    EMPTY_SHARE_TO_LEAVE = 0.05

    @armed = false
    @task = nil
    @baseline = nil
    @wait = nil
    @totals = [Process.pid, 0, 0].freeze

    class << self
      # Called as each request or job starts. Between a check and the next of those, nothing wakes up.
      def arm
        return if @armed || !active?

        @armed = true
        @baseline = [@baseline, footprint].compact.min
        @task ||= Background.every(-> { @wait || Rockpool.config.reclaim_after if @armed }) { check }
        Background.wake
      end

      def totals
        pid, count, returned_bytes = @totals
        pid == Process.pid ? { count:, returned_bytes: } : { count: 0, returned_bytes: 0 }
      end

      private

      def active? = Rockpool.config.reclaim && Rockpool.malloc?

      def check
        # Disarm first: a request that starts from here on arms it again.
        @armed = false
        @wait = nil
        return unless active?

        remaining = Rockpool.config.reclaim_after - (Idle.seconds || 0)
        return reclaim_if_grown unless remaining.positive?

        @wait = remaining
        @armed = true
      end

      def reclaim_if_grown
        before = footprint
        return if before - @baseline < [Rockpool.config.reclaim_growth, @baseline * MIN_SHARE_OF_HEAP, 1].max
        return unless collect

        Rockpool.trim
        @baseline = footprint
        totals => { count:, returned_bytes: }
        @totals = [Process.pid, count + 1, returned_bytes + [before - @baseline, 0].max].freeze
      end

      # False if a request came first, or GC is disabled.
      def collect
        MAX_COLLECTIONS.times do |done|
          before = object_bytes
          return done.positive? unless Idle.collect(Rockpool.config.reclaim_after)

          shrank = before - object_bytes >= WORTH_ANOTHER_BYTES
          refilled = (shrank || done.zero?) && refill_empty_pages
          break unless shrank || refilled
        end
        true
      end

      # In Ruby 4.0, a page that a collection empties but keeps is never freed until it has been used again.
      # Process.warmup would free it, but also compacts, which not every C extension survives. So fill such pages,
      # which are resident already, with garbage for the next collection. True if there were enough to matter.
      def refill_empty_pages
        worthwhile = [WORTH_ANOTHER_BYTES, footprint * EMPTY_SHARE_TO_LEAVE].max
        return false if GC.stat.fetch(:heap_empty_pages, 0) * page_bytes < worthwhile

        # Stopping short of the last pages keeps the heap from growing.
        nil while GC.stat(:heap_empty_pages) > 4 && Idle.litter(Rockpool.config.reclaim_after)
        true
      end

      def footprint = object_bytes + GC.stat_heap(:malloc, :resident_bytes)

      def object_bytes = GC.stat.fetch(:heap_allocated_pages, 0) * page_bytes

      def page_bytes = GC::INTERNAL_CONSTANTS.fetch(:HEAP_PAGE_SIZE, 0)
    end
  end
end
