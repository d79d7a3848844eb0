# frozen_string_literal: true

require "fileutils"
require "rbconfig"

# Builds leaky.c for the running Ruby.
module LeakyExtension
  def self.path
    @path ||= File.expand_path("../../tmp/leaky/#{RUBY_VERSION}/leaky.so", __dir__).tap do |path|
      FileUtils.mkdir_p(File.dirname(path))
      headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
      system("cc", "-O1", "-shared", "-fPIC", *headers, "#{__dir__}/leaky.c", "-o", "#{path}.#{Process.pid}",
             exception: true)
      File.rename("#{path}.#{Process.pid}", path)
    end
  end
end
