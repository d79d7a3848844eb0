# frozen_string_literal: true

require_relative "../ext/rockpool/cargo_build"

CARGO_BUILD = Rockpool::CargoBuild.new(target_dir: "target/ruby-#{RUBY_VERSION}", malloc_target_dir: "target",
                                       checking: ENV.key?("CHECKING"))

desc "Build the extension and the malloc library for this Ruby, into lib/ (CHECKING=1 for the checking build)"
task :compile do
  CARGO_BUILD.install("lib")
end

desc "Remove everything that was built"
task :clean do
  rm_rf ["target", "tmp", "pkg", *Dir["lib/rockpool/[0-9]*.[0-9]*/"]]
end
