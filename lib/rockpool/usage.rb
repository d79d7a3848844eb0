# frozen_string_literal: true

module Rockpool
  # What a block, request or job cost. The figures come from the extension; one that cannot be known is nil.
  class Usage
    # The known figures of #to_h, for a log line.
    def self.describe(figures)
      figures => { malloc_bytes:, objects:, gc_time:, process_growth: }
      [
        malloc_bytes && "#{Units.bytes(malloc_bytes)} malloc", objects && "#{objects} objects",
        gc_time && "#{gc_time.round(1)}ms GC",
        process_growth && "process #{"+" unless process_growth.negative?}#{Units.bytes(process_growth)}"
      ].compact.join(", ")
    end

    def to_h
      {
        objects:, malloc_bytes:, malloc_count:, gc_count:, gc_time:, gc_wait_time:,
        process_objects:, process_gc_time:, process_growth:, process_heap_growth:
      }
    end

    # Keeps JSON log formatters from printing an address.
    def as_json(*) = to_h

    def to_s = Usage.describe(to_h)

    def inspect = "#<#{self.class} #{to_h.map { |name, figure| "#{name}=#{figure.inspect}" }.join(" ")}>"
  end
end
