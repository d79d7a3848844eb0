# frozen_string_literal: true

# What a request may reach is never autoloaded: Ruby 3.1 crashes if a thread times out while it waits for an autoload.
require_relative "app"
require_relative "census"
require_relative "publishing"

# Observing: where the memory of a whole app is, seen from inside or outside it.
module Rockpool
  autoload :Metrics, "#{__dir__}/metrics"
  autoload :Report, "#{__dir__}/report"
  autoload :ServerWatch, "#{__dir__}/server_watch"
  autoload :Snapshot, "#{__dir__}/snapshot"

  private_constant :CensusWalk

  # An app is known by where it started, wherever it goes afterwards. That folder may have been deleted.
  START_DIRECTORY = begin
    Dir.pwd.freeze
  rescue SystemCallError
    "/"
  end
  private_constant :START_DIRECTORY

  class << self
    # Counts the pools' pages by fullness, with at most +workers+ threads, while other threads run.
    def census(workers: Census::MAX_WORKERS) = Census.take(workers:)

    # Checks the invariants of every page. Answers with true, or raises HeapCorruption.
    def verify(workers: Census::MAX_WORKERS) = Census.verify(workers:)
  end

  Configuration.setting :publishing, :boolean
  Configuration.setting :publishing_interval, :duration, default: 10, min: 0.1
  Configuration.setting :publishing_dir, :text
  Configuration.setting :app_name, :text
  Configuration.setting(:max_endpoints, default: 1000) do |raw|
    count = Configuration::Parse.count(raw)
    count <= 100_000 ? count : raise(ArgumentError, "it must be at most 100000")
  end

  subscribe { |kind, endpoint, usage| Publishing.record(kind, endpoint, usage) unless config.publishing == false }
  on_install { ServerWatch.start unless config.publishing == false }
end
