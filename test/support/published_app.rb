# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require_relative "servers"

# Gives a test a place of its own to publish in, and ways to run and read an app there.
module PublishedApp
  # Lets a script publish exact figures.
  PRELUDE = <<~RUBY
    $stdout.sync = true
    Spent = Struct.new(:malloc_bytes, :objects, :gc_time)
    def finish(name, bytes = 100, objects = 10, gc_time = 2.0, kind: :request)
      Rockpool::Publishing.record(kind, name, Spent.new(bytes, objects, gc_time))
    end
  RUBY

  # Names as given, and as every output should show them.
  ODD_NAMES = {
    %(say "hi" \\ {a="b"}) => %(say "hi" \\ {a="b"}),
    "two\nlines\r" => 'two\nlines\r',
    "</td><script>document.title='run'</script><img src=x>&amp;" =>
      "</td><script>document.title='run'</script><img src=x>&amp;",
    "\e[2J\u009B31m\u202E\0" => '\e[2J\u009B31m\u202E\u0000',
    "caf\xE9 \xFF" => 'caf\xE9 \xFF',
    "注文#一覧" => "注文#一覧"
  }.freeze

  CHROMIUM = %w[chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
                --disable-component-update --disable-sync].freeze

  def before_setup
    super
    @dir = File.realpath(Dir.mktmpdir("rockpool"))
  end

  def after_teardown
    FileUtils.rm_rf(@dir)
    super
  end

  def app_env = { "ROCKPOOL_PUBLISHING_DIR" => @dir, "APP_ENV" => "production" }

  # Runs +code+ in a process that then stays alive until the block ends.
  def with_process(code, env: {}, preload: false, chdir: ".")
    script = "Dir.chdir(#{chdir.dump}); require 'rockpool'\n#{PRELUDE}#{code}\nputs 'ready'; sleep"
    Servers.run(*Subprocesses::RUBY, "-e", script, env: { **preload_env(preload), **app_env, **env }) do |process|
      process.wait_for_log(/^ready$/)
      yield process
    end
  end

  def run_process(code, env: {}, **options) = run_ruby(PRELUDE + code, env: app_env.merge(env), **options)

  def rockpool(*arguments, env: {}, **options) = run_rockpool(*arguments, env: app_env.merge(env), **options)

  def output_of(...) = assert_success(rockpool(...)).force_encoding(Encoding::UTF_8)

  def app_folders = Dir["#{@dir}/rockpool-*/*"]

  def process_folders = Dir["#{@dir}/rockpool-*/*/*/"]

  def snapshot = Rockpool::Snapshot.new(Rockpool::App.new(app_folders.first, "app", "production", "/"))

  def calls = snapshot.endpoints.to_h { |endpoint| [endpoint.name, endpoint.calls] }

  # Code that uses each odd name for an endpoint, a job and, as no real heap may be named so, a made-up pool.
  def odd_names_code
    <<~RUBY
      NAMES = [#{ODD_NAMES.keys.map(&:dump).join(", ")}]
      pool = { resident_bytes: 1 << 30, live_bytes: 1 }
      pools = NAMES.to_h { |name| ["\#{Rockpool::Shared.printable(name)}_64", pool] }
      Rockpool::Publishing::Sample.singleton_class.prepend(Module.new do
        define_method(:take) { |role| super(role).tap { _1[:tables][:pools] = pools } }
      end)
      NAMES.each { |name| %i[request job].each { finish(name, kind: _1) } }
    RUBY
  end

  # Opens a page in the test's folder.
  def chromium(page, *flags)
    command = [*CHROMIUM, *("--no-sandbox" if Process.euid.zero?), "--user-data-dir=#{Dir.mktmpdir(nil, @dir)}", *flags]
    assert_success(run_command(*command, "file://#{@dir}/#{page}")).force_encoding(Encoding::UTF_8)
  end

  def assert_clean_metrics(text)
    output, status = Open3.capture2e("promtool", "check", "metrics", stdin_data: text)
    assert_equal ["", true], [output, status.success?]
  end
end
