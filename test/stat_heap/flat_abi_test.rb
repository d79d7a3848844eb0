# frozen_string_literal: true

require "test_helper"
require "tmpdir"

class FlatAbiTest < Minitest::Test
  SCRIPT = <<~RUBY
    def observe
      GC.start
      answer = rb_gc_stat(hash = {})
      {
        answer:, keys: hash.keys, ruby_keys: GC.stat.keys, classes: (hash.values + GC.stat.values).map(&:class).uniq,
        counts_agree: [rb_gc_stat(:count), hash[:count], GC.count].uniq.size == 1,
        unknown: (rb_gc_stat(:live_bytes) rescue $!.class), owner: GC.method(:stat).source_location
      }
    end
    before = observe
    require "rockpool"
    GC.stat_heap(:all)
    puts JSON.generate([before, observe])
  RUBY

  def test_rb_gc_stat_is_the_same_before_and_after_loading
    Dir.mktmpdir do |folder|
      assert_success run_command(*RUBY, "#{__dir__}/flat_abi/extconf.rb", chdir: folder)
      assert_success run_command("make", chdir: folder)

      [false, true].each do |preload|
        result = run_command(*RUBY, "-I#{folder}", "-rflat_abi", "-rjson", "-e", SCRIPT, preload:)
        before, after = JSON.parse(assert_success(result), symbolize_names: true)

        assert_equal before, after
        assert_equal after[:keys], after[:ruby_keys]
        assert_equal [["Integer"], true, "ArgumentError"], after.values_at(:classes, :counts_agree, :unknown)
      end
    end
  end
end
