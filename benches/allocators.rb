# frozen_string_literal: true

require_relative "support"
require_relative "allocators/suite"
require_relative "allocators/native"
require_relative "allocators/traces"
require_relative "allocators/class_fit"
require_relative "allocators/chart"
require_relative "allocators/manual"
Dir["#{__dir__}/allocators/suites/*.rb"].each { |file| require file }

module Bench
  # Rockpool against the other mallocs. docs/benchmarks.md describes the rows and the parameters.
  module Allocators
    SUITES = [RedmineSuite, JobsSuite, ForkSuite, ReplaySuite, ScriptsSuite, LoopsSuite, RactorsSuite,
              StallSuite, ScaleSuite].freeze

    class << self
      def run
        prefixes = row_prefixes
        allocators = Allocator.selected
        rows = SUITES.flat_map { |suite| suite.new(allocators).run(prefixes) { |done| results.merge(done) } }
        verdicts = rows.flat_map { |row| row.targets.map { |target| target.met?(row) } }
        puts "Targets: #{verdicts.count(true)} met, #{verdicts.count(false)} missed, #{verdicts.count(nil)} not judged."
        write_views
      end

      def results = Results.new(output("json"))

      private

      def output(extension) = File.join(Bench.output_directory, "allocators.#{extension}")

      def write_views
        rows = results.rows
        return if rows.empty?

        Chart.new(rows).write(output("svg"))
        File.write(output("md"), Table.new(rows))
        puts "All rows so far: #{output("{md,json,svg}")}"
      end

      def row_prefixes
        ids = SUITES.flat_map(&:case_ids)
        Bench.list("ROWS", ids).each do |prefix|
          next if ids.any? { |id| id.start_with?(prefix) }

          raise Error, "no row starts with #{prefix.inspect}: choose from #{ids.join(", ")}"
        end
      end
    end
  end
end
