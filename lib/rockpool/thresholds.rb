# frozen_string_literal: true

module Rockpool
  # Warns of a request or job that allocates or grows too much.
  module Thresholds
    Configuration.setting :warn_objects, :count, optional: true
    Configuration.setting :warn_malloc_bytes, :size, optional: true
    Configuration.setting :warn_growth, :size, optional: true

    @config = Rockpool.config

    class << self
      def check(kind, endpoint, usage)
        config = @config
        return unless config.warn_objects || config.warn_malloc_bytes || config.warn_growth

        excesses = [
          excess("allocated %s objects", usage.objects, config.warn_objects, &:to_s),
          excess("allocated %s with malloc", usage.malloc_bytes, config.warn_malloc_bytes) { |n| Units.bytes(n) },
          excess("ran while the process grew by %s", usage.process_growth, config.warn_growth) { |n| Units.bytes(n) }
        ].compact
        Log.warn("#{kind} #{endpoint || "(unnamed)"} #{excesses.join(" and ")}") if excesses.any?
      end

      private

      def excess(text, figure, limit)
        "#{format(text, yield(figure))} (limit #{yield limit})" if figure && limit && figure > limit
      end
    end
  end
end
