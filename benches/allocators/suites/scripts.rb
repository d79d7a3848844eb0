# frozen_string_literal: true

module Bench
  class ScriptsSuite < Suite
    TITLE = "Malloc-heavy Ruby scripts"
    ROUNDS = 5
    CASES = { "json" => "JSON", "strings" => "Growing strings", "arrays" => "Growing arrays", "hashes" => "Hashes",
              "xml" => "XML", "csv" => "CSV", "rdoc" => "RDoc", "rails" => "Booting Rails" }.freeze

    # The time is the whole process's, from start to exit.
    def self.run_script(name, allocator)
      start = Bench.now
      figures = allocator.measure(Redmine::RUBY, "#{WORKLOADS}/script.rb", name, env: Redmine::ENVIRONMENT)
      figures.merge(ms: (Bench.now - start) * 1000)
    end

    private

    def measure(name)
      Debian.install
      samples = interleave { |allocator| self.class.run_script(name, allocator) }
      answers = Bench.pluck(samples, :answer)
      raise Error, "#{name} gave different answers: #{answers}" unless answers.values.flatten.uniq.one?

      [row("#{name}/time", "#{CASES[name]}: time", "ms", Bench.pluck(samples, :ms),
           targets: [Target.ratio(1.0)], details: { gc_count: Bench.pluck(samples, :gc_count) }),
       row("#{name}/peak", "#{CASES[name]}: peak RSS", "MiB", Bench.pluck(samples, :peak))]
    end

    def summary(rows)
      times, peaks = rows.partition { |row| row.id.end_with?("/time") }
      [row("mean", "Ruby scripts: time, geometric mean", "x each best", means(times)),
       row("mean-peak", "Ruby scripts: peak RSS, geometric mean", "x each best", means(peaks))]
    end
  end
end
