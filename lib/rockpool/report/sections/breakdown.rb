# frozen_string_literal: true

module Rockpool
  module Report
    # Each process's resident memory, by use.
    class Breakdown < Section
      TITLE = "Processes"
      COLUMNS = { "Process" => "label", "Resident memory by use" => "picture wide", "RSS" => "number",
                  "PSS" => "number", "Private" => "number" }.freeze
      GAUGES = %w[resident_bytes proportional_bytes private_bytes].freeze

      private

      def lead
        ["The parts of a bar add up to that process's RSS, which counts in full the pages it shares with others. ",
         ("Malloc's memory is inside “Other”. #{ALLOCATOR_ADVICE}" unless snapshot.malloc?)]
      end

      def body
        totals = snapshot.breakdown.to_h { |part, bytes| [part, [title_of(part), tag(:b, Figures.bytes(bytes))]] }
        workers = snapshot.workers.sort_by { |worker| [-size_of(worker), worker.pid] }
        [legend(totals), table(COLUMNS, workers.map { |worker| row(worker, size_of(workers.first)) })]
      end

      def row(worker, largest)
        parts = worker.breakdown.map { |part, bytes| [part, bytes, "#{title_of(part)}: #{Figures.bytes(bytes)}"] }
        [process_name(worker), bar(parts, largest), *worker.gauges.values_at(*GAUGES).map { Figures.bytes(_1) }]
      end

      def size_of(worker) = worker.gauges.fetch("resident_bytes", 0)

      def title_of(part) = Snapshot::Breakdown::TITLES.fetch(part)
    end
  end
end
