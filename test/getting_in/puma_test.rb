# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"
require_relative "../support/servers"

class PumaRestartTest < Minitest::Test
  include Scratch

  def setup
    preload_env(true)
    write_file("Gemfile", 'gem "puma"; gem "rack"')
    write_file("config.ru", <<~RUBY)
      require "rockpool/boot"
      run ->(_) { [200, {}, [Rockpool.malloc?.to_s]] }
    RUBY
  end

  def serve(*launcher, options: [], &block)
    port = Servers.free_port
    puma = [Gem.bin_path("puma", "puma"), "-b", "tcp://#{Servers::HOST}:#{port}", *options, scratch("config.ru")]
    env = { "BUNDLE_GEMFILE" => scratch("Gemfile"), "RUBYLIB" => "#{ROOT}/lib", "LD_PRELOAD" => nil }
    Servers.run(*launcher, *puma, env:, port:, &block)
  end

  def assert_on_pools_across_a_hot_restart(server)
    server.wait_for_log("Use Ctrl-C")

    assert_equal "true", server.get("/").body
    Process.kill(:USR2, server.pid)
    server.wait_for_log("Use Ctrl-C", times: 2)

    assert_equal "true", server.get("/").body
    refute_match(/rockpool:/, server.log)
  end

  def test_boot_under_bundle_exec
    serve(RbConfig.ruby, "-S", "bundle", "exec") { assert_on_pools_across_a_hot_restart(_1) }
  end

  def test_boot_without_bundler
    serve(RbConfig.ruby) { assert_on_pools_across_a_hot_restart(_1) }
  end

  def test_rockpool_exec_with_workers
    write_file("config.ru", "require 'rockpool'; run ->(_) { [200, {}, [Rockpool.malloc?.to_s]] }")
    serve(*ROCKPOOL, "exec", RbConfig.ruby, "-S", "bundle", "exec", options: %w[-w 1]) do |server|
      assert_on_pools_across_a_hot_restart(server)
    end
  end

  def test_boot_in_pumas_configuration_reaches_the_workers
    options = ["-C", write_file("puma.rb", "require 'rockpool/boot'; workers 1")]
    serve(RbConfig.ruby, "-S", "bundle", "exec", options:) { assert_on_pools_across_a_hot_restart(_1) }
  end

  def test_boot_in_a_worker_leaves_the_server_running
    serve(RbConfig.ruby, options: %w[-w 1]) do |server|
      server.wait_for_log(/Worker 0 .*booted/)

      assert_equal "false", server.get("/").body
      assert_match(/rockpool: this process was forked.*rockpool exec/, server.log)
    end
  end
end
