# frozen_string_literal: true

require "test_helper"
require_relative "../support/published_app"

class ProfileCommandsTest < Minitest::Test
  include PublishedApp

  MIB = 1 << 20
  # Each SIGUSR1 is a round of two requests, of which one leaks.
  LEAKING = <<~RUBY.freeze
    Rockpool.config.profile_sample_bytes = "32k"
    LEAK = []
    def round
      Rockpool.track(:request, "Carts#show") { 8.times { LEAK << "x" * #{MIB} } }
      Rockpool.track(:request, "Home#index") { 50.times { "x" * #{MIB} } }
    end
    rounds = Queue.new
    trap("USR1") { rounds << 1 }
    Thread.new { round.then { puts "again" } while rounds.pop }
    round
  RUBY

  def test_diff_puts_the_leak_first_with_its_endpoint
    with_process(LEAKING, preload: true) do |process|
      assert_match(/^ +8.\d MiB +8.\d MiB  -e:\d+$.*^Wrote /m,
                   output_of("profile", process.pid.to_s, "-o", "#{@dir}/a"))
      Process.kill("USR1", process.pid)
      process.wait_for_log(/^again$/)
      File.binwrite("#{@dir}/b", output_of("profile", "#{process.pid}\n", "--output", "-"))
    end
    output = output_of("diff", "#{@dir}/a", "#{@dir}/b")

    assert_match(/LINE\n +\+[78]\.\d MiB +16\.\d MiB  -e:10  Carts#show$/, output)
    assert_match(/ENDPOINT\n +\+[78]\.\d MiB +16\.\d MiB  Carts#show$/, output)
    assert_includes output_of("diff", "#{@dir}/b", "#{@dir}/a"), "swap them"
    assert_equal 0o600, File.stat("#{@dir}/a").mode & 0o777
  end

  def test_retained_bytes_reach_the_metrics_top_and_the_report
    with_process("#{LEAKING}GC.start", preload: true) do
      endpoints = JSON.parse(output_of("top", "--json"))["endpoints"].to_h { _1.values_at("name", "retained_bytes") }
      metrics = output_of("metrics")

      assert_in_delta 8 * MIB, endpoints["Carts#show"], MIB / 2
      assert_operator endpoints["Home#index"], :<, 3 * MIB
      assert_match(/^rockpool_endpoint_retained_bytes{kind="request",endpoint="Carts#show"} 8\d{6}$/, metrics)
      assert_match(/RETAINED.*\n +1 +8.\d MiB .* Carts#show$/, output_of("top", "--once", "--sort", "retained"))
      assert_match(/<button [^>]*title="Object#round -e:10\n8.\d MiB/, output_of("report", "-o", "-"))
    end
  end

  def test_without_a_profile_retained_bytes_are_absent_and_the_command_says_why
    with_process("finish('A')") do |process|
      assert_match(/in process #{process.pid}, .*rockpool exec/, rockpool("profile", process.pid.to_s).err)
      assert_match(/process 1 is not publishing.*These do: #{process.pid}/, rockpool("profile", "1").err)
      refute_includes output_of("metrics"), "retained"
      assert_includes output_of("report", "-o", "-"), "No process gave a heap profile"

      Process.kill(:STOP, process.pid)
      assert_includes rockpool("profile", process.pid.to_s, "--timeout", "50ms").err, "did not answer within 50.0 ms"
    end
  end

  def test_mistakes_are_named
    File.write("#{@dir}/text", "not a profile\n")
    File.write("#{@dir}/empty", "")
    File.binwrite("#{@dir}/cut", "\x1F\x8B\x08\x00")
    {
      %w[diff text text] => /cannot read text: it is not in pprof's format/, %w[diff empty empty] => /not a heap prof/,
      %w[diff cut cut] => /compression is damaged/, %w[diff none none] => /No such file.*none/,
      %w[diff text] => /name two profiles/, %w[profile puma] => /by its pid/,
      %w[profile 1 --timeout soon] => /cannot use "soon" for --timeout/
    }.each { |arguments, message| assert_match message, rockpool(*arguments, chdir: @dir).err }
  end

  def test_the_flame_graph_zooms_and_searches_in_chromium
    jobs = "NAMES.each { Rockpool.track(:job, _1) { LEAK << 'x' * #{MIB} } }; GC.start"
    with_process(LEAKING + odd_names_code + jobs, preload: true) { output_of("report", "-o", "#{@dir}/report.html") }
    File.write("#{@dir}/driver.html", <<~HTML)
      <iframe src="report.html" width="1200" height="900" onload="
        const page = this.contentDocument, search = page.querySelector('[type=search]');
        const box = (name) => [...page.querySelectorAll('.live button')].find((it) => it.textContent == name);
        search.value = ' CARTS#';
        search.dispatchEvent(new Event('input', { bubbles: true }));
        const before = box('Carts#show').style.width;
        box('Carts#show').click();
        document.title = [before, box('Carts#show').style.width, box('注文#一覧').hidden,
          page.querySelector('output').textContent, page.querySelectorAll('script, img').length].join(' | ');
      "></iframe><meta charset="utf-8">
    HTML
    before, after, hidden, found, scripts =
      chromium("driver.html", "--dump-dom", "--allow-file-access-from-files")[%r{<title>(.*)</title>}, 1].split(" | ")

    assert_includes 35..60, before.to_f
    assert_equal ["100%", "true", "1"], [after, hidden, scripts]
    assert_in_delta before.to_f, found.to_f, 0.1
  end
end
