# frozen_string_literal: true

require "rockpool"

use Rockpool::Middleware
map("/metrics") { run Rockpool::Metrics }
map("/report") { run Rockpool::Report }
map("/") do
  run(lambda do |env|
    Rockpool.endpoint = "Pages##{env["PATH_INFO"].delete("/")}"
    Array.new(500) { "x" * 2000 }
    [200, { "content-type" => "text/plain" }, [Process.pid.to_s]]
  end)
end
