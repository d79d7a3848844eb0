# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require_relative "subprocesses"

# Builds the gem and installs it outside the checkout, as a user does.
module InstalledGem
  ROOT = Subprocesses::ROOT
  GEM = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"].freeze

  class << self
    attr_accessor :home
  end

  # A GEM_HOME that has the gem. All tests share it, so none may change it.
  def installed_gem_home
    InstalledGem.home ||= File.realpath(Dir.mktmpdir("rockpool")).then do |folder|
      Minitest.after_run { FileUtils.rm_rf(folder) }
      assert_success install_gem(folder)
      "#{folder}/gems"
    end
  end

  def install_gem(folder, env = {})
    assert_success run_command(*GEM, "build", "rockpool.gemspec", "--output", "#{folder}/rockpool.gem", chdir: ROOT)
    run_command(*GEM, "install", "--local", "--no-document", "--install-dir", "#{folder}/gems", "rockpool.gem",
                env: warm_cargo_env(folder).merge(env), chdir: folder, timeout: 600)
  end

  # Saves compiling other people's crates again. Ours are built from the installed sources.
  def warm_cargo_env(folder)
    FileUtils.mkdir_p(target = "#{folder}/target/release")
    built = Dir["#{ROOT}/target/ruby-#{RUBY_VERSION}/release/{.fingerprint,build,deps}"]
    assert_success run_command("cp", "-au", *built, target) if built.any?
    FileUtils.rm_rf(Dir["#{target}/{.fingerprint,build,deps}/*rockpool*"])
    { "CARGO_TARGET_DIR" => "#{folder}/target" }
  end
end
