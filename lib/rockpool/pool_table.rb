# frozen_string_literal: true

require_relative "units"

module Rockpool
  # `GC.stat_heap(:all)` as text: Ruby's object heaps, then the pools that hold memory, each with a total.
  class PoolTable
    SIZES = %i[live_bytes resident_bytes].freeze
    COLUMNS = {
      "slot" => :slot_size, "pages" => :heap_eden_pages, "live slots" => :heap_live_slots,
      "free slots" => :heap_free_slots, "allocations" => :total_allocated_objects,
      "live" => :live_bytes, "resident" => :resident_bytes
    }.freeze
    private_constant :SIZES, :COLUMNS

    def initialize(heaps)
      @heaps = heaps
    end

    def to_s
      objects, pools = @heaps.partition { |name, _| name.is_a?(Integer) }
      pools = pools.select { |_, figures| figures.values_at(*SIZES).compact.any?(&:positive?) }
      [section("object heap", objects), section("pool", pools)].compact.join("\n")
    end

    private

    def section(title, entries)
      return if entries.empty?

      columns = COLUMNS.select { |_, key| entries.any? { |_, figures| figures.key?(key) } }
      rows = [*entries, ["total", total(entries.map(&:last))]].map do |name, figures|
        [name.to_s, *columns.values.map { cell(_1, figures[_1]) }]
      end
      align([[title, *columns.keys], *rows])
    end

    def total(all_figures)
      (COLUMNS.values - [:slot_size]).to_h { |key| [key, all_figures.sum { _1.fetch(key, 0) }] }
    end

    def cell(key, value)
      return "" unless value

      SIZES.include?(key) ? Units.bytes(value) : value.to_s.gsub(/\B(?=(\d{3})+\z)/, ",")
    end

    def align(rows)
      first, *others = rows.transpose.map { |column| column.map(&:size).max }
      line = "%-#{first}s#{others.map { "  %#{_1}s" }.join}\n"
      rows.map { format(line, *_1) }.join
    end
  end
end
