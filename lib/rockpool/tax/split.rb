# frozen_string_literal: true

module Rockpool
  module Tax
    # CPU samples by kind of work.
    class Split
      TITLES = { application: "Application", gc: "GC", allocation: "Allocation", copying: "Copying",
                 hashing: "Hashing", compression: "Compression", serialization: "Serialization", tls: "TLS",
                 kernel: "Kernel", unclassified: "Unclassified" }.freeze
      NOT_TAX = %i[application unclassified].freeze
      NO_KERNEL = "Sampling the kernel was denied, so shares are of user time. Set kernel.perf_event_paranoid to 1."
      BAR_WIDTH = 40
      SHOWN_LIBRARIES = 5
      # With fewer, a share can be five points out by chance.
      ENOUGH_SAMPLES = 400
      # Even a Ruby with symbols has a few stubs without.
      NAMELESS_SHARE = 0.03

      def initialize(counters)
        @counters = counters
        @counts = TITLES.transform_values { 0 }
        @unclassified = Hash.new(0)
        @user_only = false
        @nameless = 0
      end

      def add(sample, collecting:)
        kind, library = Classifier.call(sample.frames, collecting:)
        @counts[kind] += 1
        @unclassified[library] += 1 if library
        @user_only ||= sample.user_only
        @nameless += 1 if sample.frames.first&.then { !_1.function && Classifier::RUBY.match?(_1.library) }
        self
      end

      def samples = @counts.values.sum

      # From 0 to 1. The kernel is absent where it may not be sampled, and all are without samples.
      def shares
        known = @user_only ? @counts.except(:kernel) : @counts
        samples.zero? ? {} : known.transform_values { _1.fdiv(samples) }
      end

      def to_h
        { samples:, shares:, unclassified: @unclassified.transform_values { _1.fdiv(samples) },
          **@counters.to_h.slice(:instructions_per_cycle, :top_down), notes: }.compact
      end

      def to_s
        return "The command ended before it could be sampled.\n" if samples.zero?

        headline = "Tax: #{percent(shares.except(*NOT_TAX).values.sum).strip} of CPU, from #{samples} samples"
        [headline, "", *rows, *libraries, "", *hardware, *notes, ""].join("\n")
      end

      private

      def percent(share) = share ? format("%5.1f%%", share * 100) : "     -"

      def rows
        TITLES.map do |kind, title|
          format("  %-14s %s %s", title, percent(shares[kind]), "#" * (shares.fetch(kind, 0) * BAR_WIDTH).round).rstrip
        end
      end

      def libraries
        @unclassified.max_by(SHOWN_LIBRARIES, &:last).map do |library, count|
          "    #{percent(count.fdiv(samples))} in #{library.dump[1..-2]}"
        end
      end

      def hardware
        rate, top_down = @counters.to_h.values_at(:instructions_per_cycle, :top_down)
        parts = top_down&.map { |part, share| "#{part.to_s.tr("_", " ")} #{percent(share).strip}" }
        [("Instructions per cycle: #{rate.round(2)}" if rate), ("Top-down: #{parts.join(", ")}" if parts)].compact
      end

      def notes
        missing = "#{"instructions per cycle or " unless @counters.instructions_per_cycle}top-down split"
        [("No #{missing}: #{@counters.absence}." if @counters.absence),
         (NO_KERNEL if @user_only), *stripped_notes,
         ("So few samples give only a rough split: run for longer." if samples < ENOUGH_SAMPLES)].compact
      end

      def stripped_notes
        return [] unless @nameless > samples * NAMELESS_SHARE

        ["This Ruby has no symbol table, so its object allocation and some hashing count as application.",
         ("No GC was seen. In a Ruby that ignores RUBYOPT or lacks this gem, it counts so too." if @counts[:gc].zero?)]
      end
    end
  end
end
