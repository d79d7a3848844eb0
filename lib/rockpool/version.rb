# frozen_string_literal: true

module Rockpool
  VERSION = "0.1.0"
end
