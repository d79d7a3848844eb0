# frozen_string_literal: true

require "bloom_filter/bloom_filter"

# Remembers strings in ten bits each, and is wrong about one unseen string in a hundred.
# Its memory is in GC.stat_heap(:bloom_filter).
class BloomFilter
  def <<(string) = tap { add(string) }
end
