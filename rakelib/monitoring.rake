# frozen_string_literal: true

namespace :bench do
  desc "Time Rockpool.measure and the middleware beside reading GC.stat and GC.stat_heap"
  task(monitoring: :compile) { ruby "exe/rockpool", "exec", RbConfig.ruby, "benches/monitoring.rb" }

  namespace :monitoring do
    desc "Measure what monitoring costs in Redmine"
    task(redmine: :compile) { ruby "benches/monitoring/redmine.rb" }

    desc "Measure how far an idle Redmine worker shrinks after a 500 MiB export"
    task(reclaim: :compile) { ruby "benches/monitoring/reclaim.rb" }
  end
end

namespace :test do
  desc "Run the monitoring tests on Rails 7.2, Rack 3, Puma 6 and Sidekiq 7, in a chroot of Debian trixie"
  task :trixie do
    sh(*%w[bin/ruby 3.3 -S rake compile])
    sh "bin/in-trixie", "ruby", "-Ilib", "-Itest", "-e", "Dir['./test/usage/*_test.rb'].each { require _1 }", "--",
       *ENV.fetch("TESTOPTS", "").split
  end
end
