# frozen_string_literal: true

require "test_helper"
require "cgi/escape"
require_relative "../support/published_app"

class ReportTest < Minitest::Test
  include PublishedApp

  HOLES = <<~RUBY
    holed = Array.new(40_000) { "x" * 1000 }
    holed.each_with_index { |text, index| text.clear if index % 8 > 0 }
  RUBY

  def test_chromium_shows_odd_names_as_text_on_a_page_that_needs_nothing_else
    env = { "ROCKPOOL_APP_NAME" => "</title><i>shop</i>" }
    with_process("#{HOLES}#{odd_names_code}sleep 1.1", preload: true, env:) do
      assert_equal "Wrote rockpool-report.html\n", output_of("report", chdir: @dir, env: { "LC_ALL" => "C" })
    end
    dom = chromium("rockpool-report.html", "--dump-dom")
    texts = dom.scan(/>([^<]+)/).map { |(text)| CGI.unescapeHTML(text) }

    assert_empty [*ODD_NAMES.values.flat_map { [_1, "#{_1}_64"] }, "Memory of </title><i>shop</i> (production)"] - texts
    refute_match(/<(script|img|iframe)|url\(|@import|href="(?!#|data:)/,
                 dom.sub("<script>#{Rockpool::Report::FlameGraph::SCRIPT}</script>", ""))
    assert_equal 3, dom.scan("<svg").size
    assert_equal 0o600, File.stat("#{@dir}/rockpool-report.html").mode & 0o777

    dark, light = [0, 1].map do |scheme|
      chromium("rockpool-report.html", "--blink-settings=preferredColorScheme=#{scheme}",
               "--screenshot=#{@dir}/shot.png")
      File.binread("#{@dir}/shot.png")
    end
    refute_equal dark, light
  end

  def test_the_heap_map_shows_fragmentation
    with_process("#{HOLES}finish('A')", preload: true) do
      squares = output_of("report", "-o", "-")[/<path class="fill-1" d="(.*?)"/, 1].count("M")

      assert_in_delta 40_000 * 1024 / 65_536, squares, 100
    end
  end

  def test_without_the_allocator_it_says_how_to_see_more
    with_process("finish('A', nil)") do
      html = output_of("report", "-o", "-")

      assert_match(/no pools to draw.*rockpool exec/, html)
      assert_includes html, "share of all objects"
    end
  end

  def test_a_process_that_does_not_answer_is_said_not_to
    with_process("finish('A')", preload: true) do |process|
      Process.kill(:STOP, process.pid)

      assert_includes output_of("report", "-o", "-"), "did not answer"
    end
  end

  def test_a_file_that_cannot_be_written_is_named
    with_process("finish('A')") do
      assert_match(%r{\Arockpool: No such file.*/none/a.html\n\z}, rockpool("report", "-o", "#{@dir}/none/a.html").err)
    end
  end
end
