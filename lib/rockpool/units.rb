# frozen_string_literal: true

module Rockpool
  # Figures as people read them.
  module Units
    PREFIXES = %w[KiB MiB GiB TiB].freeze
    private_constant :PREFIXES

    def self.bytes(count)
      return "#{count} B" if count.abs < 1024

      amount = count.to_f
      prefix = PREFIXES.find { (amount /= 1024).abs.round(1) < 1024 } || PREFIXES.last
      "#{amount.round(1)} #{prefix}"
    end
  end
end
