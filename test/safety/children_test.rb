# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"
require_relative "../support/servers"
require_relative "native"

# Programs that Ruby starts inherit the preload.
class SafetyChildrenTest < Minitest::Test
  include NativePrograms
  include Scratch

  def test_shells
    script = 'a=$(seq 200000 | sort -r | tr 1 x); echo "$a" | sha256sum; (exit 3); echo $?'
    %w[sh bash].each { assert_match(/\A\h{64} +-\n3\n\z/, same_output(_1, "-c", script)) }
  end

  def test_git
    assert_match(/\A\h{40}\n\z/, same_output("sh", "-ec", <<~SH))
      cd "$(mktemp -dp .)" && git init -q
      for step in 1 2 3; do seq "$step" 300000 >numbers && git add . && git write-tree | xargs git tag "tree$step"; done
      git gc -q --aggressive && git fsck --no-progress 2>/dev/null && git rev-parse tree3
    SH
  end

  def test_imagemagick
    command = %w[convert -size 900x900 gradient:red-blue -swirl 90 -blur 0x2 -format] + ["%#", "info:"]
    assert_match(/\A\h{64}\z/, same_output(*command))
  end

  def test_chromium
    page = write_file("page.html", "<body><script>document.body.append(Array(1e6).fill(7).join().length)</script>")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--no-proxy-server"]
    flags << "--host-resolver-rules=MAP * ~NOTFOUND"
    flags << "--no-sandbox" if Process.euid.zero?
    script = 'exec chromium --user-data-dir="$(mktemp -dp "$PWD")" "$@"'
    assert_includes same_output("sh", "-c", script, "sh", *flags, "--dump-dom", "file://#{page}"), "</script>1999999"
  end

  def test_ruby_children_keep_rockpool
    child = [*RUBY, "-rrockpool", "-e", 'p Rockpool.malloc?, ENV["LD_PRELOAD"].include?("malloc")']
    assert_equal "true\ntrue\n", assert_success(run_rockpool("exec", *RUBY, "-e", "system(*ARGV)", "--", *child))
  end

  def test_pumas_hot_restart_keeps_rockpool
    app = write_file("config.ru", <<~RUBY)
      require "rockpool"
      run ->(_) { [200, {}, [Rockpool.malloc?.to_s]] }
    RUBY
    port = Servers.free_port
    puma = [*ROCKPOOL, "exec", RbConfig.ruby, puma_path, "-I", "#{ROOT}/lib", "-b", "tcp://127.0.0.1:#{port}", app]
    Servers.run(*puma, port:, env: preload_env(true).transform_values { nil }) do |server|
      server.wait_for_log("Use Ctrl-C")
      Process.kill(:USR2, server.pid)
      server.wait_for_log("Use Ctrl-C", times: 2)
      assert_equal "true", server.get("/").body
    end
  end

  private

  def puma_path = Servers.executable("puma").join[/load "(.*)"/, 1]

  def same_output(*command)
    on_one_ruby
    plain, pooled = [false, true].map do |preload|
      assert_success run_ruby("exit system(*ARGV)", *command, preload:, chdir: scratch, env: { "HOME" => scratch })
    end
    assert_equal plain, pooled
    pooled
  end
end
