# frozen_string_literal: true

module Rockpool
  module Top
    # One snapshot as lines of text.
    class View
      PROCESS_COLUMNS = { "PID" => 7, "ROLE" => -6, "PSS" => 6, "PRIVATE" => 7, "RSS" => 6, "=OBJECT" => 7,
                          "+LIVE" => 6, "+FREE" => 6, "+UNRET" => 6, "+CODE" => 6, "+OTHER" => 6 }.freeze
      ENDPOINT_COLUMNS = { "CALLS" => 7, "RETAINED" => 10, "MALLOC" => 10, "/CALL" => 10, "OBJ/CALL" => 8,
                           "GC/CALL" => 8, "ENDPOINT" => nil }.freeze
      POOL_COLUMNS = { "RESIDENT" => 10, "LIVE" => 10, "FULL" => 4, "SLOTS" => 10, "PAGES" => 9, "POOL" => nil }.freeze
      GAUGES = %w[proportional_bytes private_bytes resident_bytes].freeze
      UNBOUNDED_ROWS = 15
      NO_ALLOCATOR = "Malloc is inside OTHER. Start the app with `rockpool exec` to see into it."

      def initialize(snapshot, sort: nil, width: COLUMNS, height: nil)
        @snapshot = snapshot
        @sort = sort
        @width = width
        @height = height
      end

      # With +color+, titles are marked for a terminal.
      def lines(color: false)
        head = summary.map { Table.cut(_1, @width) }
        tables = [processes, endpoints, pools].reject { _1.rows.empty? }
        body = tables.zip(heights(tables, head.size)).flat_map do |table, height|
          titles, *rows = table.lines(@width, height)
          ["", color ? "\e[7m#{titles.ljust(@width)}\e[m" : titles, *rows]
        end
        @height ? (head + body).first(@height) : head + body
      end

      private

      def summary
        return ["#{@snapshot.app} has stopped. Waiting for it to start again."] if @snapshot.workers.empty?

        pss, rss = %w[proportional_bytes resident_bytes].map { Figures.bytes(@snapshot.total(_1)) }
        ["#{@snapshot.app}: #{Figures.quantity(@snapshot.workers.size, "process", "processes")}, " \
         "PSS #{pss}, RSS #{rss}", activity, *(NO_ALLOCATOR unless @snapshot.malloc?), *late]
      end

      def activity
        minor, major, time, returned =
          @snapshot.counters.values_at("minor_gcs", "major_gcs", "gc_nanoseconds", "returned_bytes")
        "GC: #{Figures.count(minor)} minor, #{Figures.count(major)} major, #{Figures.duration(time&./(1e9))}. " \
          "#{"Returned: #{Figures.bytes(returned)}. " if returned}Processes in MiB."
      end

      def late
        pids = @snapshot.workers.select { _1.age > Snapshot::PATIENCE * 3 }.map(&:pid)
        pids.empty? ? [] : ["Not answering, so shown as last seen: #{pids.join(", ")}"]
      end

      # The rows of the screen are dealt out in turn to the tables that still want some.
      def heights(tables, used)
        wanted = tables.map { _1.rows.size }
        return wanted.map.with_index { |rows, index| index.zero? ? rows : [rows, UNBOUNDED_ROWS].min } unless @height

        turns = wanted.each_with_index.flat_map { |rows, table| Array.new(rows) { |row| [row, table] } }.sort
        dealt = turns.first([@height - used - (2 * tables.size), tables.size].max).map(&:last)
        wanted.each_index.map { |table| dealt.count(table) }
      end

      def processes
        rows = @snapshot.workers.sort_by { [-_1.gauges.fetch("resident_bytes", 0), _1.pid] }.map do |worker|
          figures = worker.gauges.values_at(*GAUGES) + worker.breakdown.values_at(*Snapshot::Breakdown::TITLES.keys)
          [worker.pid, worker.role, *figures.map { mebibytes(_1) }]
        end
        Table.new(PROCESS_COLUMNS, rows, "processes")
      end

      def mebibytes(bytes)
        return Figures::UNKNOWN unless bytes

        bytes.fdiv(1 << 20).round(bytes < 9999 << 20 ? 1 : 0)
      end

      def endpoints
        rows = @snapshot.heaviest_endpoints(@sort).map do |endpoint|
          [*Figures.of_endpoint(endpoint), "#{endpoint.name}#{" (job)" if endpoint.kind == "job"}"]
        end
        Table.new(ENDPOINT_COLUMNS, rows, "endpoints")
      end

      def pools
        Table.new(POOL_COLUMNS, @snapshot.pools.map { |name, pool| [*Figures.of_pool(pool), name] }, "pools")
      end
    end
  end
end
