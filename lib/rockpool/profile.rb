# frozen_string_literal: true

require_relative "figures"
require_relative "profile/site"
require_relative "profile/diff"
require_relative "profile/remote"

module Rockpool
  # Estimates, from samples, of the bytes that each line has allocated and of those that are still live.
  class Profile
    # There is no profile to be had, or a file holds none.
    class Error < StandardError; end

    # No pprof message starts with this byte.
    REFUSAL = "\0"
    GZIP = "\x1F\x8B".b.freeze
    MAX_BYTES = 256 << 20
    GROUPS = %i[place endpoint library pool].freeze
    SHOWN_ROWS = 15

    class << self
      def read(path)
        parse(File.open(path, "rb") { _1.read(MAX_BYTES + 1) } || "")
      rescue Error => e
        raise Error, "cannot read #{path}: #{e.message}"
      end

      # Takes pprof, gzipped or not.
      def parse(data)
        message = data.b.start_with?(GZIP) ? gunzip(data) : data
        raise Error, "it is larger than #{Units.bytes(MAX_BYTES)}" if message.bytesize > MAX_BYTES

        new(message).tap(&:sites)
      end

      private

      def gunzip(data)
        require "stringio"
        require "zlib"
        Zlib::GzipReader.wrap(StringIO.new(data)) { _1.read(MAX_BYTES + 1) } || ""
      rescue Zlib::Error => e
        raise Error, "its compression is damaged (#{e.message})"
      end
    end

    # The profile as uncompressed pprof.
    attr_reader :message

    def initialize(message)
      @message = message
    end

    # Where memory was asked for, with the most live bytes first.
    def sites = @sites ||= summary[:sites].map { Site.of(_1, summary[:strings]) }.sort_by { rank(_1) }

    def allocated_bytes = sites.sum(&:allocated_bytes)

    def live_bytes = sites.sum(&:live_bytes)

    # Totals for each :place, :endpoint, :library or :pool, with the most live bytes first.
    def by(group)
      raise ArgumentError, "the groups are #{GROUPS.inspect}, not #{group.inspect}" unless GROUPS.include?(group)

      sites.group_by(&group).transform_values { Totals.of(_1) }.sort_by { |_, totals| rank(totals) }.to_h
    end

    # The service, host, version and pid.
    def labels = summary[:labels]

    # The mean number of bytes between samples.
    def sample_bytes = summary[:sample_bytes]

    # Allocated bytes count from here.
    def started_at = Time.at(0, summary[:time_nanos], :nsec)

    def taken_at = started_at + summary[:duration_nanos].quo(1_000_000_000)

    # What grew between an earlier profile and this one.
    def -(other) = Diff.new(other, self)

    def to_pprof
      require "zlib"
      Zlib.gzip(message)
    end

    # A new file is for its owner only: it names the app's files and endpoints.
    def write(path) = File.write(path, to_pprof, mode: "wb", perm: 0o600)

    def to_s
      rows = by(:place).first(SHOWN_ROWS).map do |place, total|
        format("%10s %10s  %s", Units.bytes(total.live_bytes), Units.bytes(total.allocated_bytes), place)
      end
      [headline, "", format("%10s %10s  %s", "LIVE", "ALLOCATED", "LINE"), *rows, ""].join("\n")
    end

    def inspect = "#<#{self.class.name} #{headline}>"

    private

    def rank(totals) = [-totals.live_bytes, -totals.allocated_bytes]

    def headline = "#{Units.bytes(live_bytes)} live of #{Units.bytes(allocated_bytes)} allocated"

    def summary
      @summary ||= Pprof.summarize(message)
    rescue ArgumentError => e
      raise Error, e.message
    end
  end
end
