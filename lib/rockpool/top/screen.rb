# frozen_string_literal: true

require "io/console"
require "io/wait"

module Rockpool
  module Top
    # Redraws the view until the user quits, and leaves the terminal as it found it.
    class Screen
      ENTER = "\e[?1049h\e[?25l"
      LEAVE = "\e[?25h\e[?1049l"
      SORT_KEYS = { "b" => "bytes", "o" => "objects", "g" => "gc", "c" => "calls", "r" => "retained" }.freeze
      QUIT_KEYS = ["q", "\C-c", "\C-d"].freeze
      HELP = "q quit    sort endpoints by: b bytes  o objects  g gc  c calls  r retained"

      def initialize(app, sort:, interval:)
        @app = app
        @sort = sort
        @interval = interval
      end

      def run
        $stdout.write(ENTER)
        $stdin.tty? ? $stdin.raw { watch } : watch
      ensure
        $stdout.write(LEAVE)
        $stdout.flush
      end

      private

      def watch
        loop do
          draw
          key = next_key
          break if QUIT_KEYS.include?(key)

          @sort = SORT_KEYS.fetch(key, @sort)
        end
      end

      def draw
        height, width = $stdout.winsize.zip([24, COLUMNS]).map { |size, usual| size.zero? ? usual : size }
        lines = View.new(Snapshot.fresh(@app), sort: @sort, width:, height: height - 1).lines(color: true)
        $stdout.write("\e[H#{lines.map { "\e[2K#{_1}\r\n" }.join}\e[J\e[#{height}H\e[2m#{HELP[0, width - 1]}\e[m")
        $stdout.flush
      end

      def next_key
        return sleep(@interval) && nil unless $stdin.tty?

        ($stdin.getc&.scrub&.downcase || "q") if $stdin.wait_readable(@interval)
      end
    end
  end
end
