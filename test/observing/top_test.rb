# frozen_string_literal: true

require "test_helper"
require "io/console"
require "pty"
require_relative "../support/published_app"

class TopTest < Minitest::Test
  include PublishedApp

  MIB = 1 << 20

  def test_the_breakdown_adds_up_and_puts_known_memory_in_its_place
    code = <<~RUBY
      GC.disable
      kept = Array.new(20_000) { "x" * 2000 }
      holed = Array.new(40_000) { "x" * 1000 }
      holed.each_with_index { |text, index| text.clear if index % 4 > 0 }
      finish("A")
    RUBY
    with_process(code, preload: true) do |process|
      worker, = JSON.parse(output_of("top", "--json"), symbolize_names: true)[:processes]
      parts = worker[:breakdown]

      assert_equal Rockpool::Snapshot::Breakdown::TITLES.keys, parts.keys
      assert_equal worker[:resident_bytes], parts.values.sum
      assert_in_delta File.read("/proc/#{process.pid}/status")[/VmRSS:\s*(\d+)/, 1].to_i << 10, parts.values.sum,
                      3 * MIB
      assert_includes (48 * MIB)..(70 * MIB), parts[:live_malloc]
      assert_includes (22 * MIB)..(40 * MIB), parts[:free_in_pools]
      assert_operator parts[:other], :<, 10 * MIB
    end
  end

  def test_stacks_are_measured
    code = <<~RUBY
      def dive(depth) = depth.zero? ? sleep : [0].each_slice(1) { dive(depth - 1) }
      finish("A")
      before = Rockpool::Snapshot.new(Rockpool::App.current).total("stack_bytes")
      divers = Array.new(10) { Thread.new { dive(200) } }
      Thread.pass until divers.all?(&:stop?)
      p before
    RUBY
    with_process(code) do |process|
      grown = JSON.parse(output_of("top", "--json"))["processes"].first["stack_bytes"] - process.log.to_i

      assert_includes MIB..(20 * MIB), grown
    end
  end

  def test_parts_never_exceed_the_whole
    gauges = { "resident_bytes" => 100, "file_bytes" => 10, "object_heap_bytes" => 20, "pool_live_bytes" => 500,
               "pool_free_bytes" => 5 }

    assert_equal({ object_heaps: 20, live_malloc: 65, free_in_pools: 5, code_and_stacks: 10, other: 0 },
                 Rockpool::Snapshot::Breakdown.of(gauges))
    assert_empty Rockpool::Snapshot::Breakdown.of(gauges.except("resident_bytes"))
  end

  def test_one_view_fits_80_columns_and_shows_odd_names_as_text
    with_process("#{odd_names_code}finish('\\u6F22' * 60, 5 << 40, 10**12, 1e7)", preload: true) do
      view = output_of("top", "--once", env: { "LC_ALL" => "C" })

      assert_operator view.lines(chomp: true).map { |line| line.size + line.scan(/\p{Han}/).size }.max, :<=, 80
      refute_match(/[^\n\P{Cc}]/, view)
      ODD_NAMES.each_value { |name| assert_includes view, name[0, 25] }
      assert_match(/POOL\n.*\\u0000_64\n.* malloc_/m, view)
      endpoints = JSON.parse(output_of("top", "--json"))["endpoints"]

      assert_empty ODD_NAMES.values - endpoints.map { _1["name"] }
    end
  end

  def test_endpoints_are_sorted_by_the_chosen_figure
    with_process("finish('Bytes', 900, 1, 1.0); finish('Objects', 2, 900, 2.0); 2.times { finish('Gc', 0, 0, 9.0) }") do
      order = ->(*flags) { output_of("top", *flags).scan(/ (Bytes|Objects|Gc)$/).flatten }

      assert_equal %w[Bytes Objects Gc], order.call
      assert_equal %w[Gc Objects Bytes], order.call("--sort", " GC")
      assert_includes rockpool("top", "--sort", "size").err, "--sort takes bytes, objects, gc, calls"
      assert_includes rockpool("top", "--interval", "soon").err, "a duration such as"
    end
  end

  def test_the_live_view_fits_the_screen_and_restores_it
    with_process("100.times { finish(\"Name\#{_1}\") }") do
      screen = +""
      PTY.spawn(app_env, *Subprocesses::ROCKPOOL, "top", "--interval", "100ms") do |output, input, pid|
        output.winsize = [24, 80]
        screen << output.readpartial(4096) until screen.scan("q quit").size >= 2
        input.write("q")
        screen << output.readpartial(4096) until screen.end_with?("\e[?1049l")

        assert_predicate Process.wait2(pid).last, :success?
      end
      assert_equal 23, screen.split("\e[H").last.count("\n")
      assert_match(/and \d+ more endpoints/, screen)
    end
  end

  def test_with_no_app_it_says_how_to_start_one
    %w[top metrics report].each do |command|
      result = rockpool(command)

      assert_equal [1, ""], [result.status.exitstatus, result.out]
      assert_match(/no app is running.*rockpool exec puma/m, result.err)
    end
  end

  def test_one_of_several_apps_is_chosen_by_name_pid_or_folder
    with_process("finish('Cart')", env: { "ROCKPOOL_APP_NAME" => "Shop" }) do |shop|
      with_process("finish('Post')", chdir: @dir) do
        assert_match(/several apps.*Shop:production/m, rockpool("top", chdir: "/").err)
        assert_match(/no running app matches "mall"/, rockpool("top", "--app", "mall").err)
        ["shop", "SHOP:production ", shop.pid.to_s].each do |wanted|
          assert_match(/\AShop.*Cart\n\z/m, output_of("top", "--app", wanted))
        end
        assert_match(/ Post\n\z/, output_of("top", chdir: @dir))
        refute_match(/Cart/, output_of("top", "--app", @dir))
      end
    end
  end

  def test_another_format_is_named_and_not_read
    with_process("finish('A')") do
      File.rename(app_folders.first, app_folders.first.sub(/v\d+\z/, "v99"))

      assert_includes rockpool("top").err, "publishes in format 99"
    end
  end
end
