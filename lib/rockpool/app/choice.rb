# frozen_string_literal: true

module Rockpool
  class App
    # Finds the app that a user at a terminal means.
    module Choice
      HOW_TO_START = <<~TEXT
        Add `gem "rockpool"` to the Gemfile (with plain Rack, also
        `use Rockpool::Middleware`), then start the app, for example:

            bundle exec rockpool exec puma

        If it already runs, run this command as the same user, in the same container,
        with the same ROCKPOOL_PUBLISHING_DIR.
      TEXT

      class << self
        # +wanted+ is a name, NAME:ENVIRONMENT, a root folder or a pid. Without it, the app is the one in whose folder
        # we stand, or else the only one.
        def find(wanted = nil)
          running = App.all.select(&:running?)
          raise Error, "no app is running.\n\n#{HOW_TO_START.chomp}" if running.empty?

          matches = wanted ? running.select { named?(_1, wanted.strip) } : nearest(running)
          raise Error, "no running app matches #{wanted.inspect}. There are:\n#{list(running)}" if matches.empty?
          raise Error, "several apps are running; choose one with --app:\n#{list(matches)}" if matches.size > 1

          readable(matches.first)
        end

        private

        def named?(app, wanted)
          [app.name, "#{app.name}:#{app.environment}"].any? { _1.casecmp?(Shared.printable(wanted)) } ||
            pids(app).include?(wanted) || (File.directory?(wanted) && root_of(wanted) == app.root)
        end

        def nearest(apps)
          here = "#{root_of(START_DIRECTORY)}/"
          around = apps.select { |app| here.start_with?("#{app.root}/") }
          around.group_by { |app| app.root.size }.max_by(&:first)&.last || apps
        end

        def root_of(folder) = Shared.printable(File.realpath(folder).b.sub(RELEASE, ""))

        def pids(app) = app.processes.map { File.basename(_1)[/\d+/] }

        def list(apps) = apps.map { "  #{_1.name}:#{_1.environment}  #{_1.root}  (pid #{pids(_1).min})" }.join("\n")

        def readable(app)
          return app if app.readable?

          raise Error, "#{app} publishes in format #{app.format_version}, and this version of Rockpool reads " \
                       "format #{Shared::FORMAT}; run the app's own, with `bundle exec rockpool`"
        end
      end
    end
  end
end
