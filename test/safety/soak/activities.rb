# frozen_string_literal: true

require "rockpool"
require "timeout"
require_relative "parcel"

module Soak
  # Each public method but the last two is one turn of something that the soak repeats, on a thread of its own.
  class Activities
    def initialize
      random = Random.new(0)
      @shelf = Array.new(20_000) { Parcel.any(random) }
      @signals = Queue.new
      trap("USR1") { @signals << Parcel.any(Random.new) }
    end

    def requests(random)
      Rockpool.track(:request, "Endpoint#{random.rand(20)}") { swap(random, 300) }
    end

    def jobs(random)
      Rockpool.track(:job, "Burst") { Parcel.churn(random, 3000) }
      sleep 0.1
    end

    def fibers(random)
      Array.new(5) { Fiber.new { 3.times { Fiber.yield(Rockpool.measure { swap(random, 10) }) } } }
           .cycle(4, &:resume)
    end

    def ractors(random)
      running = Array.new(2) { Ractor.new(random.rand(1 << 30)) { Parcel.churn(Random.new(_1), 2000) } }
      running.each { _1.respond_to?(:value) ? _1.value : _1.take }
      sleep 0.2
    end

    def forks(random)
      child = fork do
        @shelf.sample(1000, random:).each(&:check)
        requests(random)
        exit!(Rockpool.verify)
      end
      Process.wait2(child).last.then { _1.success? or abort "a child failed: #{_1}" }
      sleep 0.1
    end

    def signals(_random)
      Process.kill(:USR1, Process.pid)
      @signals.pop.check
      sleep 0.005
    end

    def kills(random)
      victim = Thread.new(Random.new(random.rand(1 << 30))) { |own| loop { interruptible(own) } }
      sleep random.rand(0.02)
      victim.kill.join
    end

    def timeouts(random)
      Timeout.timeout(0.001 + random.rand(0.02)) { loop { interruptible(random) } }
    rescue Timeout::Error
      sleep 0.01
    end

    def compaction(_random)
      GC.compact
      sleep 1
    end

    def heaps(random)
      heap = Rockpool::Heap.new(:soak)
      parcels = Array.new(200) { Parcel.any(random) }
      blocks = parcels.map { |parcel| heap.alloc(parcel.text.bytesize).tap { _1.write(0, parcel.text) } }
      blocks.each { _1.resize(_1.size + random.rand(5000)) }
      parcels.zip(blocks) { |parcel, block| parcel.check(block.read(0, parcel.text.bytesize)) }
      heap.close
      sleep 0.02
    end

    def monitoring(_random)
      GC.stat_heap(:all)
      Rockpool.census
      Rockpool.verify
      Rockpool.profile
      sleep 0.5
    end

    def shelved_bytes = @shelf.sum { _1.text.bytesize }

    def finish = @shelf.each(&:check) && Rockpool.verify

    private

    def swap(random, count)
      count.times do
        place = random.rand(@shelf.size)
        @shelf[place].check
        @shelf[place] = Parcel.any(random).grow(random.rand(4))
      end
      Thread.pass
    end

    def interruptible(random)
      Rockpool.track(:job, "Interrupted") { swap(random, 20) }
      Rockpool.census if random.rand(50).zero?
    end
  end
end
