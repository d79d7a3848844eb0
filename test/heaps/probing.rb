# frozen_string_literal: true

require "fileutils"
require "tmpdir"

# Runs Ruby code beside test/heaps/probe, a C extension that passes each call on to rockpool.h.
module Probing
  class << self
    attr_accessor :folder
  end

  def probe_path
    Probing.folder ||= Dir.mktmpdir("rockpool").tap do |folder|
      Minitest.after_run { FileUtils.rm_rf(folder) }
      build_extension("#{__dir__}/probe/extconf.rb", folder)
    end
    "#{Probing.folder}/probe"
  end

  def build_extension(extconf, folder, ruby: Subprocesses::RUBY)
    assert_success run_command(*ruby, extconf, chdir: folder)
    assert_success run_command("make", chdir: folder)
  end

  def with_probe(code) = "require #{probe_path.inspect}; include Probe\n#{code}"

  def probe_value(code, **options) = ruby_value(with_probe(code), **options)
end
