# frozen_string_literal: true

require_relative "markup"
require_relative "chart"
require_relative "section"
require_relative "sections/breakdown"
require_relative "sections/endpoints"
require_relative "sections/flame_graph"
require_relative "sections/heap_map"
require_relative "sections/object_heaps"
require_relative "sections/over_time"
require_relative "sections/pools"

module Rockpool
  module Report
    # The whole document: a heading, the main figures, and the sections.
    class Page
      include Markup

      SECTIONS = [Breakdown, OverTime, HeapMap, Endpoints, FlameGraph, Pools, ObjectHeaps].freeze

      def initialize(snapshot)
        @snapshot = snapshot
        @sections = SECTIONS.map { |section| section.new(snapshot) }
      end

      def to_s
        body = tag(:body, header, tag(:main, tiles, @sections.map(&:markup)), tag(:footer, "Rockpool #{VERSION}"))
        "<!DOCTYPE html>\n#{tag(:html, head, body, lang: "en").html}\n"
      end

      private

      def head
        tag(:head, open_tag(:meta, charset: "utf-8"),
            open_tag(:meta, name: "viewport", content: "width=device-width, initial-scale=1"),
            open_tag(:meta, http_equiv: "Content-Security-Policy", content: POLICY),
            open_tag(:link, rel: "icon", href: "data:,"), tag(:title, "Memory of #{@snapshot.app}"),
            tag(:style, Built.new(File.read(File.join(__dir__, "style.css"), encoding: Encoding::UTF_8))))
      end

      def header
        require "etc"
        facts = [@snapshot.app.environment, Shared.printable(Etc.uname[:nodename]),
                 @snapshot.time.getutc.strftime("%F %T UTC")]
        tag(:header, tag(:div, tag(:h1, "Memory of ", @snapshot.app.name), tag(:p, facts.join(" · "))),
            tag(:nav, @sections.map(&:link)))
      end

      def tiles
        shown = [memory_tile, private_tile, free_tile, gc_tile].compact.map do |title, value, note|
          tag(:div, tag(:dt, title), tag(:dd, value), tag(:dd, note, class: "note"))
        end
        tag(:dl, shown, class: "tiles")
      end

      def memory_tile
        pss = @snapshot.total("proportional_bytes")
        ["Memory (#{pss ? "PSS" : "RSS"})", Figures.bytes(pss || @snapshot.total("resident_bytes")),
         "in #{Figures.quantity(@snapshot.workers.size, "process", "processes")}"]
      end

      def private_tile
        own = @snapshot.total("private_bytes") or return
        ["Private", Figures.bytes(own), "#{Figures.percent(own, @snapshot.total("resident_bytes"))} of RSS is unshared"]
      end

      def free_tile
        live, free = @snapshot.breakdown.values_at(:live_malloc, :free_in_pools)
        return unless live

        ["Free in pools", Figures.percent(free, live + free),
         "#{Figures.bytes(free)} beside #{Figures.bytes(live)} live"]
      end

      def gc_tile
        minor, major, time = @snapshot.counters.values_at("minor_gcs", "major_gcs", "gc_nanoseconds")
        ["Time in GC", Figures.duration(time&./(1e9)),
         "#{Figures.count(minor)} minor and #{Figures.count(major)} major runs"]
      end
    end
  end
end
