# frozen_string_literal: true

require "test_helper"
require_relative "../support/scratch"
require "rockpool/tax"

class TaxTest < Minitest::Test
  include Scratch

  Tax = Rockpool::Tax
  RUBY_FRAME = [nil, "/usr/lib/libruby-3.1.so.3.1.2"].freeze
  INTERPRETER = ["rb_vm_exec", RUBY_FRAME.last].freeze
  JSON_FRAME = [nil, "/gems/json-2.9.1/lib/json/ext/parser.so"].freeze
  LIBC = "/usr/lib/libc.so.6"
  CRYPTO = "/usr/lib/libcrypto.so.3"
  COUNTS = "2000;;cpu_core/cycles/u;9;100,00;;\n<not counted>;;cpu_atom/cycles/u;0;0,00;;\n" \
           "3000;;instructions:u;9;100,00;1,50;insn per cycle\n"

  def test_the_split_is_within_five_points_of_known_shares
    truth, split = tax("--json", "--", RbConfig.ruby, "#{__dir__}/known_shares.rb").out.lines.map { JSON.parse(_1) }

    truth.each { |kind, share| assert_in_delta share, split["shares"][kind], 0.05, kind }
    assert_in_delta 1, split["shares"].values.sum
    assert split.key?("instructions_per_cycle") || split["notes"].grep(/No instructions per cycle/).any?
  end

  def test_the_command_keeps_its_output_options_and_status
    result = tax("-o", scratch("split"), "sh", "-c",
                 "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; echo $i; exit 3")

    assert_equal ["50000\n", 3], [result.out, result.status.exitstatus]
    assert_match(/^  Unclassified +[1-9]/, File.read(scratch("split")))
  end

  def test_it_says_what_is_missing
    write_file("bin/perf", "#!/bin/sh\necho 'No permission to enable cpu-clock'; exit 255", mode: 0o755)

    assert_match(/needs Linux's perf/, run_rockpool("tax", "true", env: { "PATH" => scratch }).err)
    assert_match(/perf_event_paranoid.*No permission/m,
                 run_rockpool("tax", "true", env: { "PATH" => scratch("bin") }).err)
    assert_match(/cannot run no-such-program/, tax("no-such-program").err)
  end

  def test_stacks_are_classified
    {
      [["__memmove_avx_unaligned_erms", LIBC], RUBY_FRAME, INTERPRETER] => [:copying],
      [["__memmove_avx_unaligned_erms", LIBC], RUBY_FRAME, JSON_FRAME] => [:serialization],
      [RUBY_FRAME, INTERPRETER, JSON_FRAME] => [:application],
      [[nil, "/tmp/perf-12.map"]] => [:application],
      [[nil, LIBC], ["malloc", LIBC], RUBY_FRAME] => [:allocation],
      [[nil, "/gems/rockpool/3.1/librockpool_malloc.so"], RUBY_FRAME] => [:allocation],
      [RUBY_FRAME, ["rb_st_lookup", RUBY_FRAME.last], INTERPRETER] => [:hashing],
      [[nil, CRYPTO], ["EVP_DigestUpdate", CRYPTO]] => [:hashing],
      [["EVP_DigestUpdate", CRYPTO], [nil, "/usr/lib/libssl.so.3"]] => [:tls],
      [["clear_page_erms", "[kernel.kallsyms]"], JSON_FRAME] => [:kernel],
      [["strlen", LIBC], [nil, "/usr/lib/libsqlite3.so.0"], INTERPRETER] => [:unclassified, "libsqlite3.so.0"],
      [[nil, LIBC], RUBY_FRAME] => [:unclassified, "libc.so.6"],
      [] => [:unclassified, "[unknown]"]
    }.each { |stack, kind| assert_equal kind, Tax::Classifier.call(frames(stack), collecting: false), stack.inspect }
  end

  def test_hardware_counters_give_instructions_per_cycle_and_the_top_down_split
    metrics = "70;;TOPDOWN.SLOTS;9;100,00;40,0;%  tma_backend_bound\n;;;;;10,0;%  tma_bad_speculation\n" \
              ";;;;;99,0;%  tma_backend_bound_aux\n;;;;;20,0;%  tma_frontend_bound\n;;;;;30,0;%  tma_retiring\n"
    text = split_of(COUNTS + metrics).to_s

    assert_includes text, "Instructions per cycle: 1.5\n"
    assert_includes text, "Top-down: retiring 30.0%, front end 20.0%, bad speculation 10.0%, back end 40.0%\n"
    assert_includes split_of(COUNTS).to_s, "No top-down split: perf has no top-down metrics"
    assert_includes split_of("<not supported>;;cycles;0;100.00;;\n").to_s, "has no hardware counters"
    assert_includes split_of("perf_event_paranoid setting is 3").to_s, "was denied"
  end

  def test_a_kernel_that_may_not_be_sampled_is_absent
    split = split_of("", user_only: true)

    refute_includes split.shares, :kernel
    assert_match(/Kernel +-$.*shares are of user time/m, split.to_s)
  end

  private

  def tax(*arguments)
    run_rockpool("tax", *arguments).tap { skip _1.err if _1.err.match?(/perf cannot sample|needs Linux's perf/) }
  end

  def frames(stack) = stack.map { Tax::Perf::Frame.new(*_1) }

  def split_of(counters, user_only: false)
    sample = Tax::Perf::Sample.new(1, 1, user_only, frames([INTERPRETER]))
    Tax::Split.new(Tax::Counters.parse(counters)).add(sample, collecting: false)
  end
end
