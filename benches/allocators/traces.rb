# frozen_string_literal: true

module Bench
  # Malloc traces of Ruby programs, recorded into the cache on first use.
  module Traces
    # Size classes may be fitted to these.
    FITTING = %w[redmine json strings hashes].freeze
    # These are kept apart, to judge the fit.
    JUDGING = %w[rails rdoc xml csv arrays].freeze

    REDMINE_REQUESTS = 100
    HEADER_BYTES = 16
    EVENT_BYTES = 8

    class << self
      def names = FITTING + JUDGING

      def path(name)
        raise Error, "no trace #{name.inspect}: choose from #{names.join(", ")}" unless names.include?(name)

        Bench.cached("traces-1/#{name}.trace") { |path| recording(path) { |*tools| record(name, *tools) } }
      end

      def histogram(name) = Bench.run(Native.program, "histogram", path(name))

      # How many blocks of each size are live at the trace's peak.
      def peak(name) = JSON.parse(Bench.run(Native.program, "peak", path(name))).transform_keys(&:to_i)

      # Yields an allocator that records, and a lambda that saves the trace so far at +path+.
      def recording(path)
        live = "#{path}.live"
        yield Allocator.new("recorder", "MALLOC_TRACE" => live) { Native.recorder }, -> { snapshot(live, path) }
      ensure
        FileUtils.rm_f(live)
      end

      private

      def record(name, recorder, save)
        if name == "redmine"
          Redmine.new.serve(:threaded, allocator: recorder) do |server|
            server.request(REDMINE_REQUESTS)
            save.call
          end
        else
          ScriptsSuite.run_script(name, recorder)
          save.call
        end
      end

      # Copies the events so far out of a file that may still be growing.
      def snapshot(live, path)
        header = File.binread(live, HEADER_BYTES)
        File.open(path, "wb") do |file|
          file.write(header)
          IO.copy_stream(live, file, header.unpack1("x8Q") * EVENT_BYTES, HEADER_BYTES)
        end
      end
    end
  end
end
