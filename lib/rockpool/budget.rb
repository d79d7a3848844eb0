# frozen_string_literal: true

require_relative "../rockpool"

module Rockpool
  # How much a block may allocate. The Minitest assertion and the RSpec matcher share it.
  class Budget
    # The figure that a limit needs cannot be known, so the test can neither pass nor fail.
    class Unmeasurable < StandardError; end

    def initialize(objects: nil, bytes: nil)
      raise ArgumentError, "a budget needs objects:, bytes: or both" if objects.nil? && bytes.nil?

      @objects = limit(:objects, objects, :count)
      @bytes = limit(:bytes, bytes, :size)
    end

    # What the usage has beyond the budget, in words; nil if it is within.
    def excess(usage)
      excesses = [excess_objects(usage), excess_bytes(usage)].compact
      excesses.join(" and ") if excesses.any?
    end

    def to_s = [@objects && "#{@objects} objects", @bytes && bytes_in_words(@bytes)].compact.join(" and ")

    private

    def limit(name, raw, type)
      Configuration::Parse.public_send(type, raw) unless raw.nil?
    rescue ArgumentError => e
      raise ArgumentError, "a budget cannot use #{raw.inspect} for #{name}: #{e.message}"
    end

    def excess_objects(usage)
      # What the whole process allocated is an upper bound, and is known even when the block's part is not.
      return if @objects.nil? || (usage.objects || usage.process_objects)&.<=(@objects)
      return "#{usage.objects} objects" if usage.objects

      raise Unmeasurable, "the process allocated #{usage.process_objects} objects, and the block's own cannot be " \
                          "counted: a Ractor ran meanwhile, or on Ruby 3.1 another thread did"
    end

    def excess_bytes(usage)
      return unless @bytes

      bytes = usage.malloc_bytes or
        raise Unmeasurable, "a budget in bytes needs the allocator: run the tests with `rockpool exec`"
      bytes_in_words(bytes) if bytes > @bytes
    end

    def bytes_in_words(bytes) = "#{bytes} bytes#{" (#{Units.bytes(bytes)})" if bytes >= 1024}"
  end
end
