# frozen_string_literal: true

namespace :bench do
  desc "Time GC.stat_heap beside Ruby's own method (Ruby 3.2 or later)"
  task(stat_heap: :compile) { ruby "exe/rockpool", "exec", RbConfig.ruby, "benches/stat_heap.rb" }
end
