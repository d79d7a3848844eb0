# frozen_string_literal: true

namespace :bench do
  desc "Measure the heap profile's cost beside stackprof and memory_profiler"
  task(profile: :compile) { ruby "benches/profile.rb" }

  desc "Check that `rockpool diff` finds leaks planted in Redmine"
  task(leaks: :compile) { ruby "benches/profile/leaks.rb" }
end
