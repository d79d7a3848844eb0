# frozen_string_literal: true

require_relative "figures"
require_relative "top/screen"
require_relative "top/table"
require_relative "top/view"

module Rockpool
  # What `rockpool top` shows, and the terminal that it shows it on.
  module Top
    COLUMNS = 80
  end
end
