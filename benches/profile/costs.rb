# frozen_string_literal: true

module Bench
  # Every candidate runs on the pools with the gem loaded, so only the profiler differs.
  class ProfileCosts
    PROFILERS = %w[off rockpool stackprof memory_profiler].freeze
    SCRIPTS = %w[json strings arrays hashes xml csv].freeze
    RUBY = [Redmine::RUBY, "-I#{ROOT}/lib"].freeze
    # memory_profiler stops GC, so a server can bear only a few requests under it.
    MEMORY_PROFILER_REQUESTS = 20
    INITIALIZER = <<~RUBY.freeze
      require #{File.join(__dir__, "profiler").dump}
      Rails.application.config.after_initialize { BenchProfiler.start }
      Rails.application.routes.prepend do
        %w[figures settle].each do |name|
          get name, to: ->(_) { [200, {}, [BenchProfiler.public_send(name).to_json]] }
        end
      end
    RUBY

    def scripts
      Bench.list("CASES", SCRIPTS).flat_map do |name|
        samples = each_profiler { |env| Allocator["rockpool"].measure(*RUBY, "#{__dir__}/script.rb", name, env:) }
        [row("#{name}: CPU", "s", samples, :process_seconds, Target.ratio(1.03, of: "off")),
         own_share(name, samples, 3), row("#{name}: peak RSS", "MiB", samples, :peak)]
      end
    end

    def redmine
      samples = each_profiler { measure_redmine(_1) }
      [row("Redmine: CPU a request", "ms", samples, :cpu_ms, Target.ratio(1.01, of: "off")),
       own_share("Redmine", samples, 1), row("Redmine: PSS", "MiB", samples, :pss),
       row("Redmine: anonymous PSS", "MiB", samples, :anonymous_pss),
       row("Redmine: anonymous RSS after GC and trim", "MiB", samples, :anonymous),
       row("Redmine: RSS of files", "MiB", samples, :files),
       row("Redmine: RSS freed by switching off", "MiB", samples.slice("rockpool"), :held, Target.value(2))]
    end

    def calls
      [10, 20_000].flat_map do |stacks|
        samples = Bench.interleave({ "rockpool" => stacks.to_s }) do |count|
          Allocator["rockpool"].measure(*RUBY, "#{__dir__}/calls.rb", count)
        end
        samples["rockpool"].first.keys.map { row("#{stacks} deep stacks: #{_1}", "ms", samples, _1) }
      end
    end

    private

    def each_profiler(&)
      Debian.install
      names = Bench.list("PROFILERS", PROFILERS)
      Bench.interleave(names.to_h { [_1, { "PROFILER" => _1, "ROCKPOOL_PROFILING" => (_1 == "rockpool").to_s }] }, &)
    end

    def measure_redmine(env)
      name = env["PROFILER"]
      gemfile = [Redmine::ROCKPOOL_GEM, *(%(gem "#{name}", require: false) if PROFILERS.last(2).include?(name))]
      app = Redmine.new(gemfile:, env:, initializers: { "profiler.rb" => INITIALIZER })
      app.serve(:threaded, allocator: Allocator["rockpool"]) do |server|
        requests = name == "memory_profiler" ? MEMORY_PROFILER_REQUESTS : Bench.count("REQUESTS", 1000)
        before = ask(server, "figures")
        figures = server.measure(requests:, idle_seconds: 0)
        after = ask(server, "figures")
        figures.merge(after.merge(before) { |_, late, early| late - early }, ask(server, "settle"))
      end
    end

    def ask(server, name) = JSON.parse(Net::HTTP.get("127.0.0.1", "/#{name}", server.port), symbolize_names: true)

    # Runs differ by more than the sampler costs, so it also times itself.
    def own_share(name, samples, limit)
      shares = samples["rockpool"].map { { share: 100 * _1[:sampler_seconds] / _1[:process_seconds] } }
      row("#{name}: time inside the sampler", "%", { "rockpool" => shares }, :share, Target.value(limit))
    end

    def row(title, unit, samples, key, *targets)
      Row.new(id: title.downcase.gsub(/\W+/, "-"), title:, unit:, samples: Bench.pluck(samples, key), targets:)
    end
  end
end
