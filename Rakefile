# frozen_string_literal: true

# The tasks are in rakelib/, one file for each area. `rake -T` lists them.

task default: %i[test lint]
