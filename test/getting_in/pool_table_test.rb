# frozen_string_literal: true

require "test_helper"
require "rockpool/pool_table"

class PoolTableTest < Minitest::Test
  def test_shows_known_figures_of_pools_that_hold_memory
    heaps = {
      0 => { slot_size: 40, heap_eden_pages: 1_234_567 },
      malloc_16: { slot_size: 16, live_bytes: 0, resident_bytes: 0 },
      malloc_64: { slot_size: 64, live_bytes: 640, resident_bytes: 4096 },
      malloc_large: { live_bytes: 3 << 20, resident_bytes: 3 << 20 }
    }

    assert_equal <<~TEXT, Rockpool::PoolTable.new(heaps).to_s
      object heap  slot      pages
      0              40  1,234,567
      total              1,234,567

      pool          slot     live  resident
      malloc_64       64    640 B   4.0 KiB
      malloc_large        3.0 MiB   3.0 MiB
      total               3.0 MiB   3.0 MiB
    TEXT
  end
end
