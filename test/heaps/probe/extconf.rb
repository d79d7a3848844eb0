# frozen_string_literal: true

require "rockpool/mkmf"

# Binding every symbol at load is the default of several distributions.
append_ldflags("-Wl,-z,now")
create_makefile("probe")
