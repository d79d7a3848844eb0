# frozen_string_literal: true

namespace :bench do
  on_pools = ->(name) { ruby "exe/rockpool", "exec", RbConfig.ruby, "-Ilib", "benches/observing/#{name}.rb" }

  desc "Time a scrape beside prometheus-client-mmap"
  task(scrape: :compile) { on_pools.call("scrape") }

  desc "Measure what publishing costs a process, and Redmine (REQUESTS=400)"
  task(publishing: :compile) { ruby "-Ilib", "benches/observing/publishing.rb" }

  desc "Time a census of 10 MiB to 10 GiB, with 1 to 64 workers allowed"
  task(census: :compile) { on_pools.call("census") }
end
