# frozen_string_literal: true

# Allocates known amounts in blocks of very different sizes, and prints them beside the profile's estimates.

require "json"
require "rockpool"

# 4,000 samples a site and 2,000 of the kept blocks put 10% beyond all chance.
Rockpool.config.profile_sample_bytes = "64 KiB"

# Each method is one line, and makes one block of malloc's.
module Sites
  TEXT = ("x" * 3000).freeze

  def self.tiny = "x" * 700
  def self.small = "x" * 9999
  def self.operator = TEXT + TEXT
  def self.appended = String.new << TEXT
  def self.medium = "x" * 64_000
  def self.large = String.new(capacity: 600_000)
  def self.huge = String.new(capacity: 20_000_000)
end

BYTES = 256 << 20
KEPT_SHARE = 4

kept = []
truth = Sites.singleton_methods.to_h do |name|
  site = Sites.method(name)
  bytes = 0
  bytes += Rockpool.measure { 10.times { site.call } }.malloc_bytes while bytes < BYTES
  [name, { place: site.source_location.join(":"), bytes: }]
end
allocated = Rockpool.profile.by(:place)
truth.each_value { _1[:estimate] = allocated[_1[:place]]&.allocated_bytes }

8000.times { |index| Sites.medium.then { kept << _1 if (index % KEPT_SHARE).zero? } }
live = Rockpool.profile(collect: true).by(:place)[truth[:medium][:place]].live_bytes
puts JSON.generate(**truth, kept: { bytes: kept.size * 64_000, estimate: live })
