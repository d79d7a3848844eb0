# frozen_string_literal: true

# An initializer with which each process describes itself when it gets SIGPWR. A request could not
# choose its worker. Nothing is loaded until it is asked for, so that the figures are undisturbed.
module BenchProbe
  MOST_REGIONS = 4096
  PAGES_AT_ONCE = 65_536

  class << self
    def answer
      report = begin
        File.read("probe.question") == "pools" ? pools : GC.stat.slice(:count, :major_gc_count, :time)
      rescue StandardError, LoadError => e
        { error: e.full_message(highlight: false) }
      end
      File.write("#{Process.pid}.partial", JSON.generate(report))
      File.rename("#{Process.pid}.partial", "#{Process.pid}.answer")
    end

    private

    def pools
      require "etc"
      require "fiddle"
      $LOAD_PATH.push(ENV.fetch("BENCH_ROCKPOOL_LIB"))
      require "rockpool/core"
      kernel = kernel_resident_bytes
      { resident_bytes: GC.stat_heap(:malloc, :resident_bytes), kernel_resident_bytes: kernel,
        pools: GC.stat_heap(:all), stats: Rockpool.stats,
        ruby_heap_bytes: GC.stat(:heap_allocated_pages) * GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE] }
    end

    def kernel_resident_bytes
      page = Etc.sysconf(Etc::SC_PAGESIZE)
      mincore = function("mincore", [Fiddle::TYPE_SIZE_T, Fiddle::TYPE_SIZE_T, Fiddle::TYPE_VOIDP], Fiddle::TYPE_INT)
      flags = "\0".b * PAGES_AT_ONCE
      regions.sum do |start, length|
        (0...length).step(PAGES_AT_ONCE * page).sum do |offset|
          bytes = [length - offset, PAGES_AT_ONCE * page].min
          raise "mincore failed at #{start + offset}" unless mincore.call(start + offset, bytes, flags).zero?

          flags[0, bytes / page].count("\1") * page
        end
      end
    end

    def regions
      list = function("rockpool_regions", [Fiddle::TYPE_VOIDP, Fiddle::TYPE_SIZE_T], Fiddle::TYPE_SIZE_T)
      buffer = "\0".b * (MOST_REGIONS * 2 * Fiddle::SIZEOF_SIZE_T)
      count = list.call(buffer, MOST_REGIONS)
      raise "more than #{MOST_REGIONS} regions: #{count}" if count > MOST_REGIONS

      buffer.unpack("J#{count * 2}").each_slice(2)
    end

    def function(name, *types) = Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], *types, need_gvl: true)
  end
end

trap("PWR") { Thread.new { BenchProbe.answer } }
