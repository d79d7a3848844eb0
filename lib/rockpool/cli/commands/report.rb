# frozen_string_literal: true

require_relative "../app_command"

module Rockpool
  module CLI
    # `rockpool report`
    class Report < AppCommand
      USAGE = "report [--app APP] [--output FILE]"
      SUMMARY = "Write an HTML report on a running app's memory"

      DEFAULT_OUTPUT = "rockpool-report.html"

      private

      def define_options(parser)
        super
        parser.on("-o", "--output FILE", "#{DEFAULT_OUTPUT}, or - to print") { @output = _1 }
      end

      def show
        html = Rockpool::Report.render(app)
        return $stdout.write(html) if @output == "-"

        path = @output || DEFAULT_OUTPUT
        File.write(path, html, mode: "wb", perm: 0o600)
        puts "Wrote #{path}"
      end
    end
  end
end
