# frozen_string_literal: true

require "fileutils"
require "open3"

# The C extensions that some of Ruby's tests load, and that no installed Ruby has.
module RubySuiteExtensions
  class << self
    # Builds them once, and answers with a folder for the load path.
    def build(source, folder)
      names = Dir["#{source}/test/ruby/*.rb"].flat_map { File.binread(_1).scan(%r{require ["'](-test-/\w+)}) }
      names.flatten.uniq.each do |name|
        next if File.exist?("#{folder}/lib/#{name}.#{RbConfig::CONFIG["DLEXT"]}")

        FileUtils.mkdir_p(work = "#{folder}/#{name}")
        run(work, RbConfig.ruby, "-rmkmf", "#{source}/ext/#{name}/extconf.rb")
        run(work, "make", "install", "top_srcdir=#{source}", "sitearchdir=#{folder}/lib")
      end
      "#{folder}/lib"
    end

    private

    def run(folder, *command)
      output, status = Open3.capture2e(*command, chdir: folder)
      abort "#{command.join(" ")} failed:\n#{output}" unless status.success?
    end
  end
end
