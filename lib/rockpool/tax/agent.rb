# frozen_string_literal: true

# `rockpool tax` loads this into every Ruby that its command starts.

begin
  if ENV.key?("ROCKPOOL_TAX_LOG") && (RUBY_VERSION.split(".").map(&:to_i) <=> [3, 1]).positive?
    require_relative "../core"
    Rockpool.const_get(:GcLog).start(ENV.fetch("ROCKPOOL_TAX_LOG"))
  end
rescue LoadError, IOError
  nil # The gem is not built for this Ruby, or this is another user. The split says so if it then misses GC.
end
