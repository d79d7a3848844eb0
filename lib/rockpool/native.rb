# frozen_string_literal: true

require "rbconfig"

module Rockpool
  # Where the two compiled libraries are. This file loads neither.
  module Native
    # Builds for several Rubies sit side by side, each in a folder of its own.
    FOLDER = "rockpool/#{RUBY_VERSION[/\A\d+\.\d+/]}".freeze
    EXTENSION = "rockpool.#{RbConfig::CONFIG["DLEXT"]}".freeze
    MALLOC = "librockpool_malloc.so"

    class << self
      # Only glibc's loader lets a preloaded library take over the whole malloc family.
      def malloc_replaceable? = RUBY_PLATFORM.match?(/\A(x86_64|aarch64)-linux(-gnu)?\z/)

      def extension_path
        feature = "#{FOLDER}/#{EXTENSION}"
        beside = File.expand_path("../#{feature}", __dir__)
        return beside if File.file?(beside)

        $LOAD_PATH.resolve_feature_path(feature)&.last or
          raise LoadError, "Rockpool is not built for Ruby #{RUBY_VERSION}: " \
                           "run `gem pristine rockpool`, or `rake compile` in a checkout"
      end

      def malloc_path
        File.join(File.dirname(extension_path), MALLOC) if malloc_replaceable?
      end
    end
  end
end
