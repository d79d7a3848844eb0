# frozen_string_literal: true

module Soak
  # Malloc memory that knows what it should hold: its tag, over and over.
  class Parcel
    def self.any(random)
      limit = { 0 => 1 << 20, 1 => 100_000 }.fetch(random.rand(400)) { _1 < 40 ? 17_000 : 900 }
      new(random.bytes(8), random.rand(limit / 8) + 1)
    end

    attr_reader :text

    def initialize(tag, count)
      @tag = tag
      @count = count
      @text = tag * count
    end

    # Appending reallocates.
    def grow(times)
      times.times { @text << @tag }
      @count += times
      self
    end

    def check(found = @text)
      found == @tag * @count or abort "a block of #{found.bytesize} bytes is corrupt"
      self
    end

    def self.churn(random, count)
      Array.new(count) { any(random).grow(random.rand(20)) }.each(&:check).size
    end
  end
end
