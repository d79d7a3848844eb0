# frozen_string_literal: true

require "mkmf"

create_makefile "flat_abi"
