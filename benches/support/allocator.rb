# frozen_string_literal: true

require "rbconfig"

module Bench
  # A malloc to measure: the library that holds it, and its settings.
  class Allocator
    ROCKPOOL_COMMAND = [RbConfig.ruby, "-I#{ROOT}/lib", "#{ROOT}/exe/rockpool"].freeze
    TUNED_JEMALLOC = "dirty_decay_ms:1000,narenas:2,background_thread:true"

    # Prints the file that each function of the family really comes from.
    OWNERS = <<~'RUBY'
      require "fiddle"
      %w[malloc calloc realloc free posix_memalign malloc_usable_size].each do |function|
        address = Fiddle::Handle::DEFAULT[function]
        mapping = File.foreach("/proc/self/maps").find { |line| address < line[/-(\h+)/, 1].hex }
        puts mapping[%r{/.*}]
      end
    RUBY

    attr_reader :name

    class << self
      def all
        @all ||= [
          new("glibc"),
          new("glibc-2", "MALLOC_ARENA_MAX" => "2"),
          new("jemalloc") { installed("libjemalloc.so.2") },
          new("jemalloc-tuned", "MALLOC_CONF" => TUNED_JEMALLOC) { installed("libjemalloc.so.2") },
          new("mimalloc-2") { installed("libmimalloc.so.2") },
          new("mimalloc-3") { find("libmimalloc.so.3", Debian.unpack("libmimalloc3", release: "trixie")) },
          new("tcmalloc") { installed("libtcmalloc_minimal.so.4") },
          new("rockpool") { ENV.fetch("LIBRARY") { Bench.run(*ROCKPOOL_COMMAND, "path").chomp } }
        ].to_h { |allocator| [allocator.name, allocator] }
      end

      def [](name) = all.fetch(name) { raise Error, "no allocator #{name.inspect}: choose from #{all.keys.join(", ")}" }

      # Those that ALLOCATORS names, by name, each checked to serve malloc.
      def selected(default = all.keys)
        Bench.list("ALLOCATORS", default).to_h { |name| [name, self[name].tap(&:verify)] }
      end

      private

      def installed(file)
        Debian.install
        find(file, "")
      end

      def find(file, root) = Dir["#{root}/usr/lib/*/#{file}"].first || raise(Error, "no #{file} in #{root}/usr/lib")
    end

    # The block finds the library to preload; without one, this is the C library's malloc.
    def initialize(name, settings = {}, &locate)
      @name = name
      @settings = settings
      @locate = locate
    end

    def library
      @library ||= @locate&.call&.then do |path|
        File.exist?(path) ? File.realpath(path) : raise(Error, "#{name}'s library #{path} does not exist")
      end
    end

    def env = @settings.merge("LD_PRELOAD" => library)

    def rockpool? = name == "rockpool"

    # The loader only warns about a library that it cannot load, and some builds export no malloc.
    def verify
      owners = Bench.run(RbConfig.ruby, "-e", OWNERS, env:).lines(chomp: true).uniq
      return if owners.all? { |owner| library ? owner == library : File.basename(owner).start_with?("libc.") }

      raise Error, "under #{name}, malloc comes from #{owners.join(" and ")}, not from #{library || "libc"}"
    end

    # Runs a workload whose last line of output is a JSON object of figures.
    def measure(*command, env: {})
      JSON.parse(Bench.run(*command, env: self.env.merge(env)).lines.last, symbolize_names: true)
    end
  end
end
