# frozen_string_literal: true

# `rockpool stat` loads this ahead of the script.

require_relative "../core"
require_relative "../pool_table"

pid = Process.pid
output = $stdout
at_exit { output.puts Rockpool::PoolTable.new(GC.stat_heap(:all)) if Process.pid == pid && !output.closed? }
