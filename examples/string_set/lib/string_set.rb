# frozen_string_literal: true

require "string_set/string_set"

# A set of byte strings that costs the collector one object. Its memory is in GC.stat_heap(:string_set).
class StringSet
  def initialize(strings = [])
    strings.each { add(_1) }
  end

  def <<(string) = tap { add(string) }
end
