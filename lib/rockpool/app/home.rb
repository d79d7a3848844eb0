# frozen_string_literal: true

module Rockpool
  class App
    # The folder that holds all of one user's apps. Its parent is open to everybody, so it is checked before use.
    module Home
      MEMORY = "/dev/shm"

      class << self
        def path = File.join(parent, "rockpool-#{Process.euid}")

        def create
          [parent, path].each { |folder| make_private(folder) }
          check
        end

        def children
          check
          Dir.children(path)
        rescue Errno::ENOENT
          []
        end

        def make_private(folder)
          Dir.mkdir(folder, 0o700)
        rescue Errno::EEXIST
          nil
        end

        private

        def parent
          chosen = Rockpool.config.publishing_dir
          return File.expand_path(chosen, START_DIRECTORY) if chosen

          File.directory?(MEMORY) && File.writable?(MEMORY) ? MEMORY : ENV.fetch("TMPDIR", "/tmp")
        end

        def check
          stat = File.lstat(path)
          return if stat.directory? && stat.owned? && stat.mode.nobits?(0o077)

          raise Error, "#{path} is not a folder that only this user can enter; " \
                       "remove it, or set ROCKPOOL_PUBLISHING_DIR to another place"
        end
      end
    end
  end
end
