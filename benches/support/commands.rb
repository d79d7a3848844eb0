# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

# Running other programs, and keeping what they make.
module Bench
  # Children start free of the Bundler and the allocator that the benchmark itself runs under.
  CLEAN_ENV = (ENV.keys.grep(/\A(BUNDLER?_|MALLOC_|MIMALLOC_|TCMALLOC_)/) + %w[RUBYOPT RUBYLIB LD_PRELOAD])
              .to_h { |name| [name, nil] }.freeze

  class << self
    # The standard output of a command that has to succeed.
    def run(*command, env: {}, **options)
      output, errors, status = Open3.capture3(CLEAN_ENV.merge(env), *command.map(&:to_s), **options)
      status.success? ? output : raise(Error, "`#{command.join(" ")}` failed (#{status}):\n#{output}#{errors}")
    end

    # A path in the cache. The first time, the block gets a scratch path to make it at.
    def cached(name)
      path = File.join(CACHE, name)
      FileUtils.mkdir_p(File.dirname(path))
      File.open("#{path}.lock", "w") do |lock|
        lock.flock(File::LOCK_EX)
        next if File.exist?(path)

        warn "making #{path}"
        Dir.mktmpdir("making", CACHE) do |scratch|
          yield File.join(scratch, "made")
          File.rename(File.join(scratch, "made"), path)
        end
      end
      path
    end
  end
end
