# frozen_string_literal: true

require "rockpool/mkmf"

create_makefile("string_set/string_set")
