# frozen_string_literal: true

require_relative "core"

module Rockpool
  # Works out the environment in which the loader gives malloc to Rockpool.
  module Preload
    # Malloc cannot be replaced here, and why.
    class Unavailable < StandardError; end

    # The loader splits LD_PRELOAD at these, or expands them, and has no way to escape them.
    UNSPEAKABLE = /[\s:$]/
    ALLOCATOR = /malloc|hoard|scudo/i
    private_constant :UNSPEAKABLE, :ALLOCATOR

    class << self
      # The library's path, in a form that LD_PRELOAD can hold.
      def path
        speakable(library) or
          raise Unavailable, "LD_PRELOAD cannot hold #{library.inspect}, and there is no place for a link to it; " \
                             "set XDG_CACHE_HOME to a writable folder without spaces, colons or dollar signs"
      end

      # Rockpool comes first. Other allocators go, since they would still serve the functions that only they have.
      def environment
        entry, env = loader_entry
        # The program's own symbols come before any library's.
        raise Unavailable, "#{rival} has an allocator built in, which keeps malloc" if rival && !rival.include?(".so")

        others = preloaded.reject { _1 == rival&.b || File.basename(_1).match?(ALLOCATOR) }
        env.merge("LD_PRELOAD" => [entry.b, *others].join(":"))
      end

      # Tells the user if Rockpool takes another allocator's place.
      def announce
        return unless rival

        dropped = preloaded.map { File.basename(_1) }.include?(File.basename(rival).b)
        fate = dropped ? "left out of LD_PRELOAD" : "loaded but idle"
        warn "rockpool: serving malloc in place of #{rival}, which is #{fate}"
      end

      def give_up(reason) = warn("rockpool: #{reason}; going on without replacing malloc")

      private

      def library
        path = Native.malloc_path or
          raise Unavailable, "malloc is replaced only on Linux with glibc (x86_64, aarch64), not on #{RUBY_PLATFORM}"
        File.file?(path) ? path : raise(Unavailable, "#{path} is missing: run `gem pristine rockpool`")
      end

      def preloaded = ENV.fetch("LD_PRELOAD", "").b.split(/[ :]/).reject(&:empty?)

      # The allocator that serves malloc now, unless it is the C library's or ours.
      def rival
        owner = Native.malloc_owner.to_s
        owner unless owner.empty? || Rockpool.malloc? || File.basename(owner).match?(/\Alibc[.-]/)
      end

      # With nowhere to put a link, the search path still allows spaces.
      def loader_entry
        [path, {}]
      rescue Unavailable
        folder = File.dirname(library)
        raise if folder.match?(/[:;$]/)

        search = [folder, *ENV.fetch("LD_LIBRARY_PATH", "").split(":")].uniq
        [Native::MALLOC, { "LD_LIBRARY_PATH" => search.join(":") }]
      end

      # Only the user's own folders will do: whoever can replace the link runs code in every process.
      def speakable(target)
        return target unless target.match?(UNSPEAKABLE)

        home_cache = ENV.values_at("HOME").compact.map { "#{_1}/.cache" }
        folders = [*ENV.fetch("XDG_CACHE_HOME", nil), *home_cache, *ENV.fetch("XDG_RUNTIME_DIR", nil)]
        folders.grep(%r{\A/}).grep_v(UNSPEAKABLE).lazy.filter_map { link(target, _1) }.first
      end

      def link(target, cache)
        require "digest"
        require "fileutils"
        link = File.join(cache, "rockpool/links", Digest::SHA256.hexdigest(target)[0, 16], Native::MALLOC)
        FileUtils.mkdir_p(File.dirname(link), mode: 0o700)
        File.symlink(target, link)
        link
      rescue SystemCallError
        link if File.identical?(link, target) && File.owned?(File.dirname(link))
      end
    end
  end
end
