# frozen_string_literal: true

module Rockpool
  class Configuration
    # Reads values as people type them. Each method raises an ArgumentError that says what it expected.
    module Parse
      ON = %w[true yes on 1 t y enabled].freeze
      OFF = %w[false no off 0 f n disabled].freeze
      NOTHING = ["", "false", "no", "off", "none", "nil", "never", "disabled"].freeze

      # Powers of 1,024 however they are spelt, as with ActiveSupport's `megabytes`.
      BYTES = {
        /\A(b|bytes?)?\z/ => 1, /\A(ki?b?|k(ilo|ibi)bytes?)\z/ => 1 << 10, /\A(mi?b?|m(ega|ebi)bytes?)\z/ => 1 << 20,
        /\A(gi?b?|g(iga|ibi)bytes?)\z/ => 1 << 30, /\A(ti?b?|t(era|ebi)bytes?)\z/ => 1 << 40
      }.freeze
      SECONDS = {
        /\A(ms|msecs?|milliseconds?)\z/ => 0.001r, /\A(s|secs?|seconds?)?\z/ => 1, /\A(m|mins?|minutes?)\z/ => 60,
        /\A(h|hrs?|hours?)\z/ => 3600, /\A(d|days?)\z/ => 86_400
      }.freeze
      MULTIPLES = { /\A\z/ => 1, /\Ak\z/ => 1000, /\A(m|million)\z/ => 1_000_000 }.freeze

      QUANTITY = /\A\+?(?<number>\d+(?:_\d+)*(?:\.\d+)?(?:e\d{1,2})?|\.\d+)[ .]?(?<unit>[a-z]*)\z/
      THOUSANDS = /\A[1-9]\d{0,2}(?:,\d{3})+\z/
      private_constant :ON, :OFF, :NOTHING, :BYTES, :SECONDS, :MULTIPLES, :QUANTITY, :THOUSANDS

      class << self
        def boolean(raw)
          return true if ON.include?(word(raw))
          return false if OFF.include?(word(raw))

          raise ArgumentError, "expected true or false"
        end

        def size(raw) = whole(raw, BYTES, "a size such as 512KB, 64MB or 1.5GB")

        def count(raw) = whole(raw, MULTIPLES, "a whole number such as 5000 or 250k")

        def duration(raw) = quantity(raw, SECONDS, "a duration such as 500ms, 5s or 2min").first.to_f

        def text(raw)
          raise ArgumentError, "expected text" if raw.nil? || raw == true || raw == false

          raw.to_s.strip.freeze
        end

        def off?(raw) = NOTHING.include?(word(raw))

        private

        # Some ways to set a variable, such as Docker's env files, keep the quotes.
        def word(raw) = raw.to_s.scrub.gsub(/[[:space:]]+/, " ").strip.sub(/\A(["'])(.*)\1\z/, '\2').strip.downcase

        # "1.000" is a thousand in some countries and one in others, so a fraction needs a unit.
        def whole(raw, units, expected)
          return raw.round if raw.is_a?(Float) && raw.finite? && raw >= 0

          typed = word(raw)
          typed = typed.delete(",") if THOUSANDS.match?(typed)
          amount, scale = quantity(typed, units, expected)
          ambiguous = scale == 1 && typed.match?(/\.\d+(?![\de])/)
          raise ArgumentError, "the point is ambiguous; expected #{expected}" if ambiguous

          amount.round
        end

        def quantity(raw, units, expected)
          typed = word(raw)
          raise ArgumentError, "the comma is ambiguous; expected #{expected}" if typed.match?(/\d,\d/)

          match = QUANTITY.match(typed)
          _, scale = match && units.find { |spelling, _| spelling.match?(match[:unit]) }
          raise ArgumentError, "expected #{expected}" unless scale

          [match[:number].to_r * scale, scale]
        end
      end
    end
  end
end
