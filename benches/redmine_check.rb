# frozen_string_literal: true

require_relative "support"

module Bench
  # Redmine as a user would run it, with the gem in its Gemfile and under `rockpool exec puma`:
  # right answers, less memory than its peers, and pool figures that the kernel confirms.
  module RedmineCheck
    PEERS = %w[glibc jemalloc].freeze
    TOLERANCE_PERCENT = 5

    class << self
      def run
        allocators = Allocator.selected([*PEERS, "rockpool"])
        rows = Redmine::Server::MODES.keys.flat_map do |mode|
          rows(mode, Bench.interleave(allocators, rounds: Bench.count("ROUNDS", 1)) { serve(mode, _1) })
        end
        Bench.report("redmine", rows)
        rows
      end

      private

      def serve(mode, allocator)
        requests = Bench.count("REQUESTS", 1000)
        # One more gem can change the size of Ruby's object heap, so every allocator runs the same app.
        app = Redmine.new(gemfile: [Redmine::ROCKPOOL_GEM])
        app.serve(mode, allocator:) do |server|
          figures = server.measure(requests:)
          warn "#{mode}, #{allocator.name}: #{requests} right answers"
          allocator.rockpool? ? figures.merge(idle_gap: gap(server.pools), busy_gap: gap(server.busy_pools)) : figures
        end
      end

      # In percent, for the process where it is widest.
      def gap(reports) = reports.map { (_1[:resident_bytes].fdiv(_1[:kernel_resident_bytes]) - 1).abs * 100 }.max

      def rows(mode, samples)
        agreeing = [Target.value(TOLERANCE_PERCENT)]
        { pss: ["steady PSS", "MiB", PEERS.map { |peer| Target.ratio(1.0, of: peer) }],
          idle_pss: ["PSS after 4 idle seconds", "MiB", []],
          busy_gap: ["resident_bytes off the kernel's figure, after load", "%", agreeing],
          idle_gap: ["resident_bytes off the kernel's figure, idle", "%",
                     agreeing] }.map do |key, (title, unit, targets)|
          Row.new(id: "#{mode}/#{key}", title: "#{mode.capitalize}: #{title}", unit:, targets:,
                  samples: Bench.pluck(samples, key))
        end
      end
    end
  end
end
