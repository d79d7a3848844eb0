# frozen_string_literal: true

module Rockpool
  module Report
    # The heap profiles of all processes, merged.
    class FlameGraph < Section
      TITLE = "Flame graph"
      SCRIPT = File.read(File.join(__dir__, "../flame_graph.js"), encoding: Encoding::UTF_8).freeze
      PATIENCE = 3
      ROW_PIXELS = 18
      # The narrowest box, as a share of the whole.
      FINEST = 0.002
      LIBRARY_FILE = %r{/(gems|rubygems-integration|vendor|vendor_ruby|lib/ruby)/}
      KINDS = { own: "The app", gem: "Gems and Ruby's library", native: "Native code, and endpoints" }.freeze

      private

      def profiles = @profiles ||= Profile::Remote.all(snapshot.workers.map(&:folder), timeout: PATIENCE)

      def lead
        if profiles.empty?
          return "No process gave a heap profile. #{ALLOCATOR_ADVICE} The “profiling” setting must be on."
        end

        "Malloc bytes by endpoint and stack, estimated from samples in #{profiles.size} of " \
          "#{Figures.quantity(snapshot.workers.size, "process", "processes")}. Live bytes include garbage that " \
          "has not been collected. Click a box to zoom in, and one above it to zoom out."
      end

      def body
        return if profiles.empty?

        [controls, graph(:live), graph(:allocated), tag(:p, class: "flame-detail"),
         tag(:div, legend(KINDS), class: "flame-legend"), tag(:script, Built.new(SCRIPT))]
      end

      def controls
        choices = %i[live allocated].map do |measure|
          input = open_tag(:input, type: "radio", name: "flames", id: "flames-#{measure}",
                                   checked: ("" if measure == :live))
          tag(:label, input, " #{measure.capitalize}")
        end
        search = open_tag(:input, type: "search", placeholder: "Search methods and files", aria_label: "Search")
        tag(:div, choices, search, tag(:output), class: "flame-controls")
      end

      def graph(measure)
        flames = Pprof.flames(profiles.map(&:message), measure == :live, FINEST)
        return tag(:p, "Nothing has been sampled.", class: "flames #{measure}") if flames.empty?

        whole = flames.first[2]
        height = (flames.map(&:first).max + 1) * ROW_PIXELS
        tag(:div, flames.map { box(_1, whole) }, class: "flames #{measure}", style: "height:#{height}px")
      end

      def box(flame, whole)
        depth, start, bytes, name, place = flame
        left, width = [start, bytes].map { (100.0 * _1 / whole).round(3) }
        tag(:button, name, class: kind(place), data_box: "#{depth} #{start} #{bytes}",
                           title: "#{"#{name} #{place}".strip}\n#{Figures.bytes(bytes)}, #{width.round(1)}%",
                           style: "top:#{depth * ROW_PIXELS}px;left:#{left}%;width:#{width}%")
      end

      def kind(place)
        return :native unless place.match?(/:\d+\z/)

        place.match?(LIBRARY_FILE) ? :gem : :own
      end
    end
  end
end
