# frozen_string_literal: true

require_relative "rockpool/version"
require_relative "rockpool/core"
require_relative "rockpool/monitoring"
require_relative "rockpool/observing"
require_relative "rockpool/profiling"
