# frozen_string_literal: true

require_relative "app/home"

module Rockpool
  # The processes on this host that share a user, a root folder and an environment, and the folder where they publish.
  class App
    # The folder cannot be used, or the app cannot be found.
    class Error < StandardError; end

    FOLDER = /\A\h{16}\.v(?<format>\d+)\z/
    # Deployment tools give each release a folder, but old and new workers are one app.
    RELEASE = %r{/releases/[^/]+\z}n
    FORGOTTEN_AFTER = 24 * 3600

    class << self
      # The app that this process belongs to.
      def current
        rails_name, rails_root = rails
        root = Shared.printable((rails_root || START_DIRECTORY).b.sub(RELEASE, ""))
        chosen = Rockpool.config.app_name
        name = Shared.printable(chosen || rails_name || File.basename(root))
        key = fingerprint("#{name}\n#{environment}\n#{root unless chosen}")
        new(File.join(Home.path, "#{key}.v#{Shared::FORMAT}"), name, environment, root)
      end

      # This user's apps, running or not.
      def all
        Home.children.grep(FOLDER).sort.filter_map do |folder|
          path = File.join(Home.path, folder)
          about = File.readlines(File.join(path, "about"), chomp: true, encoding: Encoding::UTF_8)
          new(path, *about) if about.size == 3
        rescue Errno::ENOENT
          nil
        end
      end

      def environment
        return Shared.printable(::Rails.env.to_s) if defined?(::Rails.env)

        Shared.printable(ENV.values_at("APP_ENV", "RAILS_ENV", "RACK_ENV").compact.first || "development")
      end

      private

      def rails
        application = ::Rails.application if defined?(::Rails.application)
        [application.class.name&.delete_suffix("::Application"), application.root&.to_s] if application
      end

      # FNV-1a, because loading Digest would cost each worker more memory than all of publishing.
      def fingerprint(text)
        hash = text.each_byte.reduce(0xcbf29ce484222325) { |sum, byte| (sum ^ byte) * 0x100000001b3 % (2**64) }
        format("%016x", hash)
      end
    end

    attr_reader :path, :name, :environment, :root

    def initialize(path, name, environment, root)
      @path = path
      @name = name
      @environment = environment
      @root = root
    end

    def to_s = "#{name} (#{environment})"

    def format_version = Integer(File.basename(path)[FOLDER, :format], 10)

    def readable? = format_version == Shared::FORMAT

    # The folders of the living processes.
    def processes = File.directory?(path) ? Shared.running(path).map { |id| File.join(path, id) } : []

    def running? = processes.any?

    def create
      Home.create
      App.all.each { |app| app.remove if app.path != path && app.forgotten? }
      Home.make_private(path)
      about = File.join(path, "about")
      File.write(about, "#{name}\n#{environment}\n#{root}\n", mode: "wb", perm: 0o600) unless File.size?(about)
    end

    protected

    def forgotten? = readable? && Time.now - File.mtime(path) > FORGOTTEN_AFTER && !running?

    def remove
      require "fileutils"
      FileUtils.rm_rf(path)
    end
  end
end
