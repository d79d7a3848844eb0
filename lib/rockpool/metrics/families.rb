# frozen_string_literal: true

module Rockpool
  module Metrics
    # Which figure of a snapshot becomes which metric.
    class Families
      # Gauge => help. The metric is rockpool_process_GAUGE.
      PROCESS_GAUGES = {
        "resident_bytes" => "Resident memory (RSS).",
        "proportional_bytes" => "Resident memory, with shared pages divided among their users (PSS).",
        "private_bytes" => "Resident memory that no other process shares.",
        "live_objects" => "Ruby objects that have not been collected."
      }.freeze

      # Counter => metric and help.
      COUNTERS = {
        "objects" => ["allocated_objects_total", "Ruby objects allocated."],
        "malloc_bytes" => ["malloc_bytes_total", "Bytes allocated through malloc."],
        "returned_bytes" => ["returned_bytes_total", "Bytes that the pools gave back to the operating system."],
        "idle_reclaims" => ["idle_reclaims_total", "Times that an idle process collected and trimmed."]
      }.freeze

      # Table => label, then figure => metric and help.
      TABLES = {
        "object_heaps" => [:slot_size, {
          "heap_eden_pages" => ["object_heap_pages", "Pages in use in one of Ruby's object heaps."],
          "slots" => ["object_heap_slots", "Slots in one of Ruby's object heaps."],
          "heap_live_slots" => ["object_heap_live_slots", "Slots that hold an object."],
          "heap_free_slots" => ["object_heap_free_slots", "Slots that hold no object."]
        }],
        "pools" => [:pool, {
          "heap_eden_pages" => ["pool_pages", "Pages in use in a pool."],
          "heap_live_slots" => ["pool_live_slots", "Allocated slots of a pool."],
          "heap_free_slots" => ["pool_free_slots", "Free slots in a pool's pages."],
          "live_bytes" => ["pool_live_bytes", "Bytes in a pool's allocated slots."],
          "resident_bytes" => ["pool_resident_bytes", "Memory that a pool holds."]
        }]
      }.freeze

      # Histogram => help. The metric is rockpool_endpoint_HISTOGRAM.
      HISTOGRAMS = {
        malloc_bytes: "Bytes that one request or job allocated through malloc.",
        objects: "Ruby objects that one request or job allocated.",
        gc_seconds: "Time in the collections that one request or job triggered."
      }.freeze

      def initialize(snapshot)
        @snapshot = snapshot
        @out = Exposition.new
        processes
        memory
        counters
        tables
        endpoints
      end

      def to_s = @out.to_s

      private

      # Processes in containers that share a folder can have the same pid, and a series must appear only once.
      def workers
        @workers ||= @snapshot.workers.group_by(&:pid).flat_map do |pid, twins|
          twins.map.with_index(1) { |worker, place| [%(pid="#{pid}#{"-#{place}" if place > 1}"), worker] }
        end.to_h
      end

      def per_process(name, help, &) = @out.family("process_#{name}", help, workers.transform_values(&))

      def processes
        @out.family("processes", "Living processes of the app on this host.", { "" => workers.size })
        roles = workers.to_h { |pid, worker| ["#{pid},#{Exposition.labels(role: worker.role)}", 1] }
        @out.family("process_info", "The role of a process: web, jobs, master or idle.", roles)
        per_process("start_time_seconds", "When the process began to publish.", &:started_at)
        per_process("sample_time_seconds", "When the process last sampled its memory.", &:sampled_at)
        per_process("gc_seconds_total", "Time that the process spent in GC.") { gc_seconds(_1.counters) }
      end

      def memory
        PROCESS_GAUGES.each { |gauge, help| per_process(gauge, help) { _1.gauges[gauge] } }
        parts = workers.flat_map do |pid, worker|
          worker.breakdown.map { |part, bytes| [%(#{pid},part="#{part}"), bytes] }
        end
        @out.family("process_memory_bytes", "Resident memory by use; the parts add up to RSS.", parts.to_h)
      end

      def counters
        totals = @snapshot.counters
        COUNTERS.each { |counter, (name, help)| @out.family(name, help, { "" => totals[counter] }) }
        @out.family("gc_seconds_total", "Time spent in GC.", { "" => gc_seconds(totals) })
        @out.family("gc_runs_total", "Collections.", %w[minor major].to_h { [%(type="#{_1}"), totals["#{_1}_gcs"]] })
      end

      def gc_seconds(counters) = counters["gc_nanoseconds"]&./(1e9)

      def tables
        TABLES.each do |table, (label, figures)|
          rows = @snapshot.tables.fetch(table, {}).transform_keys { |row| Exposition.labels(label => row) }
          figures.each { |figure, (name, help)| @out.family(name, help, rows.transform_values { _1[figure] }) }
        end
      end

      def endpoints
        all = @snapshot.endpoints.to_h { [Exposition.labels(kind: _1.kind, endpoint: _1.name), _1] }
        @out.family("endpoint_calls_total", "Finished requests and jobs.", all.transform_values(&:calls))
        @out.family("endpoint_retained_bytes", "Estimated bytes from an endpoint's calls that outlasted a collection.",
                    all.transform_values(&:retained_bytes))
        HISTOGRAMS.each do |figure, help|
          @out.family("endpoint_#{figure}", help, all.transform_values(&figure), type: "histogram")
        end
      end
    end
  end
end
