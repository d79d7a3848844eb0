# frozen_string_literal: true

require "json"

module Rockpool
  module Report
    # A picture of the pools' memory by fullness, from a census that the largest processes take on request.
    class HeapMap < Section
      TITLE = "Heap map"
      PROCESSES = 4
      PATIENCE = 5
      # The least share of live bytes for each colour.
      LEVELS = { "fill-5" => 0.9, "fill-4" => 0.75, "fill-3" => 0.5, "fill-2" => 0.25, "fill-1" => Float::MIN,
                 "fill-0" => 0 }.freeze
      MEANINGS = { "fill-0" => "empty, not yet returned", "fill-1" => "under 25% live", "fill-2" => "25–50%",
                   "fill-3" => "50–75%", "fill-4" => "75–90%", "fill-5" => "90% or more" }.freeze

      private

      def lead
        return "There are no pools to draw. #{ALLOCATOR_ADVICE}" if chosen.empty?

        which = chosen.size < snapshot.workers.size ? "the #{chosen.size} largest processes" : "each process"
        "The pools' memory in #{which}, in address order. Warm squares are fragmentation: " \
          "memory that a few live blocks keep from being returned."
      end

      def body
        return if chosen.empty?

        answers = Publishing::Bell.ask(chosen.map(&:folder), "census", timeout: PATIENCE)
        maps = chosen.map { |worker| figure(worker, answers[worker.folder]) }
        [legend(MEANINGS), tag(:div, maps, class: ("pair" if chosen.size > 1))]
      end

      def chosen
        @chosen ||= snapshot.workers.select { |worker| worker.gauges["pool_live_bytes"]&.positive? }
                            .max_by(PROCESSES) { |worker| worker.gauges.fetch("resident_bytes", 0) }
      end

      def figure(worker, answer)
        name = tag(:b, process_name(worker))
        return tag(:figure, tag(:figcaption, name, "did not answer in #{PATIENCE} s")) unless answer

        census = JSON.parse(answer)
        live, resident = census.values_at("live_bytes", "resident_bytes")
        cell_bytes, cells = census["map"].values_at("cell_bytes", "cells")
        facts = "#{Figures.bytes(live)} live in #{Figures.bytes(resident)} · a square is #{cell_bytes >> 10} KiB"
        tag(:figure, tag(:figcaption, name, facts), picture(cells, "Heap map of process #{worker.pid}"))
      end

      # One path for each colour keeps thousands of squares small.
      def picture(cells, title)
        columns = chosen.size > 1 ? 72 : 144
        places = cells.each_index.group_by { |index| level(*cells[index]) }
        paths = places.map do |kind, indexes|
          tag(:path, class: kind, d: indexes.map { "M#{_1 % columns * 8} #{_1 / columns * 8}h7v7h-7" }.join)
        end
        tag(:svg, paths, viewBox: "0 0 #{columns * 8} #{cells.size.fdiv(columns).ceil * 8}", role: "img",
                         aria_label: title)
      end

      def level(live, resident) = LEVELS.find { |_, share| live >= share * [resident, 1].max }.first
    end
  end
end
