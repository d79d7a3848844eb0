# frozen_string_literal: true

require_relative "version"
require_relative "core"

module Rockpool
  # Where an extension gets the functions of rockpool.h as it loads.
  #
  # Built extensions call this, so the name of this file and the form of the call never change.
  module ABI
    VERSION = Native::ABI_VERSION

    # The address of +function+, for an +extension+ that was built for +version+ of the ABI.
    def self.address(extension, version, function)
      unless version == VERSION
        raise LoadError, "#{extension} was built for version #{version} of Rockpool's C ABI, but rockpool " \
                         "#{Rockpool::VERSION} has version #{VERSION}: build it again with `gem pristine`"
      end

      Native.function_address(function) or
        raise LoadError, "#{extension} needs #{function}, which rockpool #{Rockpool::VERSION} lacks: " \
                         "upgrade rockpool, or build the extension again with `gem pristine`"
    end
  end
end
