# frozen_string_literal: true

module Rockpool
  module Report
    # Ruby's own heaps.
    class ObjectHeaps < Section
      TITLE = "Object heaps"
      COLUMNS = { "Slot size" => "name", "Live and free" => "picture wide", "Size" => "number", "Full" => "number",
                  "Live slots" => "number", "Pages" => "number" }.freeze

      private

      def lead = "Where Ruby keeps its objects, by slot size. These are the sums over all processes."

      def body
        heaps = snapshot.object_heaps.transform_keys(&:to_i)
        largest = heaps.map { |size, heap| size * heap.fetch("slots", 0) }.max
        table(COLUMNS, heaps.map { |size, heap| row(size, heap, largest) }) if largest
      end

      def row(size, heap, largest)
        slots, live, pages = heap.values_at("slots", "heap_live_slots", "heap_eden_pages")
        parts = live && slots ? [[:object_heaps, live * size, "Live"], [:other, (slots - live) * size, "Free"]] : []
        [Figures.bytes(size), bar(parts, largest), Figures.bytes(slots&.*(size)), Figures.percent(live, slots),
         Figures.count(live), Figures.count(pages)]
      end
    end
  end
end
