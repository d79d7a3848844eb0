# frozen_string_literal: true

require_relative "native"
require Rockpool::Native.extension_path
