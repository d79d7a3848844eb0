# frozen_string_literal: true

require "prometheus/client"
require "prometheus/client/formats/text"
require "rockpool"
require "rockpool/top"
require "set"
require_relative "../support"
require_relative "../support/commands"

# One scrape of the same endpoint series from both libraries. Rockpool's also holds its process, heap and pool series.
class ScrapeBench
  Spent = Struct.new(:malloc_bytes, :objects, :gc_time)
  HISTOGRAMS = %i[malloc_bytes objects gc_seconds].freeze
  # These ask every worker for a fresh sample, and wait.
  VIEWS = { "top" => -> { Rockpool::Top::View.new(Rockpool::Snapshot.fresh(Rockpool::App.current)).lines },
            "report" => -> { Rockpool::Report.render(Rockpool::App.current) } }.freeze

  def initialize(workers, endpoints, *targets)
    @targets = targets
    @workers = workers
    @calls = Array.new(endpoints) { ["Things#{_1}Controller#show", Spent.new(_1 * 50_000, _1 * 700, _1 / 4.0)] }
  end

  def rows
    Dir.mktmpdir("scrape", Rockpool::App::Home::MEMORY) do |folder|
      Rockpool.configure(publishing_dir: folder, publishing: true)
      with_workers do
        fill_peer(folder)
        scrapes = { "rockpool" => -> { Rockpool::Metrics.render(Rockpool::App.current) },
                    "prometheus-client-mmap" => -> { Prometheus::Client::Formats::Text.marshal_multiprocess(folder) } }
        raise Bench::Error, "the series differ" unless scrapes.values.map { series(_1.call) }.uniq.one?

        [row("scrape", scrapes, @targets), *VIEWS.map { |name, view| row(name, { "rockpool" => view }, []) }]
      end
    end
  end

  private

  def row(name, views, targets)
    samples = Bench.interleave(views) { |view| Bench.seconds(&view) * 1000 }
    Bench::Row.new(id: "#{name}/#{@workers}", title: "#{name}: #{@workers} workers, #{@calls.size} endpoints",
                   unit: "ms", samples:, targets:)
  end

  def series(text)
    text.scan(/^(rockpool_endpoint_\w+)\{(.*)\} (\S+)$/).to_set do |name, labels, value|
      [name, labels.split(",").sort, value.to_f.round(6)]
    end
  end

  def with_workers
    ready, announce = IO.pipe
    pids = Array.new(@workers) { fork { work(announce) } }
    announce.close
    ready.read
    yield
  ensure
    pids&.each { |pid| Process.kill(:KILL, pid) && Process.wait(pid) }
  end

  def work(announce)
    @calls.each { |name, spent| Rockpool::Publishing.record(:request, name, spent) }
    announce.close
    sleep
  end

  # Every worker counts the same, so one writes its files and the others get copies.
  def fill_peer(folder)
    pid = fork { write_peer(folder) && exit!(0) }
    Process.wait(pid)
    Dir["#{folder}/*.db"].product([*1...@workers]) do |file, copy|
      FileUtils.cp(file, file.sub("_#{pid}-", "_#{pid}0#{copy}-"))
    end
  end

  def write_peer(folder)
    Prometheus::Client.configuration.multiprocess_files_dir = folder
    registry = Prometheus::Client.registry
    counter = registry.counter(:rockpool_endpoint_calls_total, "Calls")
    histograms = peer_histograms(registry)
    @calls.each do |endpoint, spent|
      labels = { kind: "request", endpoint: }
      counter.increment(labels)
      values = [spent.malloc_bytes, spent.objects, spent.gc_time / 1000]
      histograms.zip(values) { |one, value| one.observe(labels, value) }
    end
  end

  def peer_histograms(registry)
    bytes, objects, nanoseconds = Rockpool::Shared.bounds
    HISTOGRAMS.zip([bytes, objects, nanoseconds.map { _1 / 1e9 }]).map do |name, bounds|
      registry.histogram(:"rockpool_endpoint_#{name}", name.to_s, {}, bounds)
    end
  end
end

Bench.report("scrape", ScrapeBench.new(2, 20).rows + ScrapeBench.new(64, 500, Bench::Target.ratio(0.5)).rows)
