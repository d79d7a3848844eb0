# frozen_string_literal: true

require "digest"
require_relative "redmine/pages"
require_relative "redmine/load"
require_relative "redmine/server"

module Bench
  # Debian's Redmine with seeded data, as a real Rails application to measure.
  #
  #   app = Bench::Redmine.new(gemfile: [Bench::Redmine::ROCKPOOL_GEM], env: { "NAME" => "value" },
  #                            initializers: { "mine.rb" => "Rails.logger.level = :warn" })
  #   app.serve(:threaded, allocator: Bench::Allocator["rockpool"]) { |server| server.measure(requests: 300) }
  class Redmine
    FILES = File.join(ROOT, "benches/redmine")
    PACKAGE = "/usr/share/redmine"
    # Debian's gems are built for Debian's Ruby.
    RUBY = "/usr/bin/ruby"
    ENVIRONMENT = { "RAILS_ENV" => "production", "SECRET_KEY_BASE" => "benchmark", "LANG" => "C.UTF-8",
                    "GEM_HOME" => nil, "GEM_PATH" => nil }.freeze
    ROCKPOOL_GEM = %(gem "rockpool", path: #{ROOT.inspect}).freeze

    class << self
      # The seeded application that every run copies.
      def template
        version = Digest::SHA256.hexdigest(%w[seed.rb database.yml].map { |file| File.read("#{FILES}/#{file}") }.join)
        Bench.cached("redmine-#{version[0, 12]}") do |folder|
          Debian.install
          install(folder)
          bundle(folder, [])
          Bench.run(RUBY, "-S", "rake", "db:migrate", env: ENVIRONMENT, chdir: folder)
          Bench.run(RUBY, "-r./config/environment", "#{FILES}/seed.rb", env: ENVIRONMENT, chdir: folder)
          FileUtils.rm_f(Dir["#{folder}/instances/default/log/*"])
        end
      end

      def bundle(folder, lines)
        File.write("#{folder}/Gemfile.local", ['gem "puma"', *lines, ""].join("\n"))
        Bench.run(RUBY, "-S", "bundle", "lock", "--local", env: ENVIRONMENT, chdir: folder)
      end

      private

      # Takes the code alone: the package's own database, secrets and logs are left where they are.
      def install(folder)
        FileUtils.mkdir_p(%w[config files log tmp].map { |name| "#{folder}/instances/default/#{name}" })
        Bench.run("sh", "-c", "tar -chf - --exclude=./instances --exclude=./Gemfile.lock " \
                              '--exclude=./config/database.yml . | tar -xf - -C "$0"', folder, chdir: PACKAGE)
        %w[config instances/default/config].each { |name| FileUtils.cp("#{FILES}/database.yml", "#{folder}/#{name}") }
        gemfile = File.read("#{folder}/Gemfile")
        File.write("#{folder}/Gemfile", gemfile.sub(PACKAGE, "."))
      end
    end

    # +gemfile+ is a list of lines, and +initializers+ is { file name => code }.
    def initialize(gemfile: [], env: {}, initializers: {})
      @gemfile = gemfile
      @env = env
      @initializers = initializers
    end

    # Yields a Server that runs a private copy, in one of Server::MODES.
    def serve(mode, allocator: Allocator["glibc"])
      template = self.class.template
      Dir.mktmpdir("redmine") do |folder|
        FileUtils.cp_r("#{template}/.", folder)
        self.class.bundle(folder, @gemfile) if @gemfile.any?
        FileUtils.cp("#{FILES}/probe.rb", "#{folder}/config/initializers")
        @initializers.each { |name, code| File.write("#{folder}/config/initializers/#{name}", code) }
        server = Server.new(folder, mode, allocator, ENVIRONMENT.merge(@env))
        yield server.start
      ensure
        server&.stop
      end
    end
  end
end
