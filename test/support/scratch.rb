# frozen_string_literal: true

require "fileutils"
require "tmpdir"

# A temporary folder for each test.
module Scratch
  def scratch(name = "") = File.join(@scratch ||= File.realpath(Dir.mktmpdir("rockpool")), name).chomp("/")

  def write_file(name, text, mode: 0o644)
    FileUtils.mkdir_p(File.dirname(scratch(name)))
    File.write(scratch(name), text, perm: mode)
    scratch(name)
  end

  def after_teardown
    FileUtils.rm_rf(@scratch) if defined?(@scratch)
    super
  end
end
