# frozen_string_literal: true

require "rockpool/mkmf"

create_makefile("heap_loops")
