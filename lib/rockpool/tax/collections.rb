# frozen_string_literal: true

module Rockpool
  module Tax
    # When each thread of the command was inside Ruby's garbage collector, as the agent logs it.
    class Collections
      def initialize(path)
        @path = path
        File.write(path, "", perm: 0o600)
      end

      # RUBYOPT cannot hold a path with a space in it, so the agent's folder goes in RUBYLIB.
      def environment
        folders = [ENV.fetch("RUBYLIB", ""), File.expand_path("../..", __dir__)].reject(&:empty?)
        { "ROCKPOOL_TAX_LOG" => @path, "RUBYLIB" => folders.join(File::PATH_SEPARATOR),
          "RUBYOPT" => "#{ENV.fetch("RUBYOPT", "")} -rrockpool/tax/agent" }
      end

      def cover?(sample)
        _, entered, = by_thread[sample.thread]&.bsearch { |_, _, left| left >= sample.nanoseconds }
        !entered.nil? && entered <= sample.nanoseconds
      end

      private

      def by_thread = @by_thread ||= File.binread(@path).unpack("Q*").each_slice(3).group_by(&:first)
    end
  end
end
