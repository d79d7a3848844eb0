# frozen_string_literal: true

require_relative "../breakdown"

module Bench
  class RedmineSuite < Suite
    TITLE = "Redmine"
    ROUNDS = 1
    # The limit on steady PSS against the best peer.
    CASES = { "threaded" => 0.90, "forked" => 0.85 }.freeze
    FIGURES = {
      pss: ["steady PSS", "MiB"], idle_pss: ["PSS after 4 idle seconds", "MiB"], cpu_ms: ["CPU per request", "ms"],
      p99_ms: %w[p99 ms], gc_count: %w[collections count], major_gc_count: ["major collections", "count"]
    }.freeze

    private

    def measure(mode)
      @breakdown = nil
      samples = interleave { |allocator| serve(mode.to_sym, allocator) }
      limits = { pss: CASES[mode], cpu_ms: 1.0, p99_ms: 1.0 }
      FIGURES.map do |key, (title, unit)|
        targets = Array(limits[key]).map { |limit| Target.ratio(limit) }
        details = key == :pss ? { requests:, breakdown: @breakdown&.parts, runs: samples }.compact : {}
        row("#{mode}/#{key}", "Redmine, #{mode}: #{title}", unit, Bench.pluck(samples, key),
            targets:, details:)
      end
    end

    def requests = Bench.count("REQUESTS", 300)

    def serve(mode, allocator)
      Redmine.new.serve(mode, allocator:) do |server|
        figures = server.measure(requests:)
        warn "redmine/#{mode} #{allocator.name}: #{figures.transform_values { Bench.figure(_1) }}"
        break_down(server) if allocator.rockpool?
        figures
      end
    end

    # Comes after the measuring, since it loads the gem into the server.
    def break_down(server)
      @breakdown = Breakdown.new(server.busy_pools, server.memory)
      puts @breakdown, "", @breakdown.largest_pools, ""
    rescue Error => e
      warn "no breakdown: #{e.message}"
    end
  end
end
