# frozen_string_literal: true

require_relative "snapshot/breakdown"
require_relative "snapshot/endpoint"
require_relative "snapshot/histogram"
require_relative "snapshot/worker"

module Rockpool
  # The figures of all of an app's processes at one moment.
  class Snapshot
    PATIENCE = 1.0

    class << self
      # Asks every process for a fresh sample first, and waits a moment for them.
      def fresh(app)
        Publishing::Bell.ask(app.processes, "sample", timeout: PATIENCE)
        new(app)
      end

      # Waits for nobody. Processes that have stopped sampling because they are idle are asked, for the next reading.
      def latest(app)
        new(app).tap do |snapshot|
          stale = snapshot.workers.select { |worker| worker.age > Rockpool.config.publishing_interval }
          stale.each { |worker| Publishing::Bell.ring(worker.folder) }
        end
      end
    end

    # Counters cover every process that the app has had; tables add up the living ones.
    attr_reader :app, :time, :workers, :endpoints, :counters, :tables

    def initialize(app)
      @app = app
      @time = Time.now
      gathered = Shared.gather(app.path)
      @counters, @tables = gathered.values_at(:counters, :tables)
      @endpoints = Endpoint.all(gathered[:endpoints], @tables.delete("retained"))
      @workers = gathered[:processes].map { |id, sample| Worker.new(File.join(app.path, id), sample) }
      @workers.sort_by! { |worker| [worker.pid, worker.started_at] }
    end

    # Largest first.
    def pools = tables.fetch("pools", {}).sort_by { |name, pool| [-pool.fetch("resident_bytes", 0), name] }.to_h

    # By slot size.
    def object_heaps = tables.fetch("object_heaps", {}).sort_by { |size, _| size.to_i }.to_h

    # A gauge added up over the processes that know it.
    def total(gauge) = workers.filter_map { |worker| worker.gauges[gauge] }.reduce(:+)

    # Whether the pools serve malloc in any of the processes.
    def malloc? = workers.any? { |worker| worker.counters.key?("malloc_bytes") }

    def breakdown = Breakdown.sum(workers.map(&:breakdown))

    def heaviest_endpoints(by = nil)
      by ||= endpoints.any?(&:malloc_bytes) ? "bytes" : "objects"
      weight = Endpoint::WEIGHTS.fetch(by)
      endpoints.sort_by { |endpoint| [-(weight.call(endpoint) || 0), -endpoint.calls, endpoint.name] }
    end

    def to_h
      { format: Shared::FORMAT, app: { name: app.name, environment: app.environment, root: app.root }, time: time.to_f,
        processes: workers.map(&:to_h), counters:, **tables.transform_keys(&:to_sym),
        endpoints: heaviest_endpoints.map(&:to_h) }
    end
  end
end
