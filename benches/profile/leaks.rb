# frozen_string_literal: true

# Plants a leak of 20 KiB a request in one Redmine action, and checks that `rockpool diff` ranks it first.
# The leaks are named ruby and c.

require_relative "../support"
require_relative "../../test/profiling/leaky"

LEAKS = { "ruby" => '($leak ||= []) << ("x" * 20_480)', "c" => "Leaky.with_malloc(20_480)" }.freeze
ENDPOINT = "IssuesController#show"

def rockpool(*arguments) = Bench.run(*Bench::Allocator::ROCKPOOL_COMMAND, *arguments)

def diff_under_load(server)
  profiles = { "before" => Bench.count("WARM_UP", 200), "after" => Bench.count("REQUESTS", 1000) }.map do |name, count|
    server.request(count)
    "#{server.folder}/#{name}.pb.gz".tap { rockpool("profile", server.pids.first.to_s, "--output", _1) }
  end
  rockpool("diff", "--limit", "5", *profiles)
end

(ARGV.empty? ? LEAKS : LEAKS.slice(*ARGV)).each do |name, leak|
  initializer = <<~RUBY
    require #{LeakyExtension.path.dump}
    Rails.application.config.to_prepare do
      IssuesController.after_action(only: :show) { #{leak} }
    end
  RUBY
  app = Bench::Redmine.new(gemfile: [Bench::Redmine::ROCKPOOL_GEM], initializers: { "leak.rb" => initializer })
  diff = app.serve(:threaded, allocator: Bench::Allocator["rockpool"]) { diff_under_load(_1) }
  puts "A leak in #{name}:", diff, ""
  found = diff.match?(%r{LINE\n.*/leak\.rb:3  #{ENDPOINT}}o) && diff.match?(/ENDPOINT\n.*  #{ENDPOINT}$/o)
  abort "The leak is not first." unless found
end
