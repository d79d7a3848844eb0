# frozen_string_literal: true

# Makes Debian's gems available to the running Ruby, so that every Ruby is tested against the same libraries.
# Pure Ruby is linked into place. The C extensions that the tests need are built from Debian's sources.

require "fileutils"
require "open3"
require "tmpdir"

DEBIAN_GEMS = "/usr/share/rubygems-integration/all"
DEBIAN_LIB = "/usr/lib/ruby/vendor_ruby"
# Debian's copies of these must not shadow the ones that come with this Ruby.
OWN = /\A(bundler|minitest|racc|rake|ruby2_keywords|rubygems|\d)/
# Gem => Debian's source package, the extension's folder in it, and where it is required from.
EXTENSIONS = {
  "hitimes" => ["ruby-hitimes", "ext/hitimes/c", "hitimes"],
  "nokogiri" => ["ruby-nokogiri", "ext/nokogiri", "nokogiri"],
  "nio4r" => ["ruby-nio4r", "ext/nio4r", "."],
  "puma" => ["puma", "ext/puma_http11", "puma"]
}.freeze

# Debian's compiler, because the extensions link to Debian's libraries.
BUILD_ENV = { "CC" => "gcc", "DISABLE_SSL" => "1", "NOKOGIRI_USE_SYSTEM_LIBRARIES" => "1" }.freeze

def capture(*command, **options)
  output, errors, status = Open3.capture3(*command, **options)
  status.success? ? output.chomp : abort("#{command.join(" ")} failed:\n#{output}#{errors}")
end

def link_children(from, to)
  FileUtils.mkdir_p(to)
  FileUtils.rm(Dir["#{to}/*"].reject { File.exist?(_1) }) # Links to packages that have since been removed.
  Dir.children(from).grep_v(OWN).each do |name|
    link = File.join(to, name)
    File.symlink(File.join(from, name), link) unless File.symlink?(link) || File.exist?(link)
  end
end

def build_extension(package, folder, destination)
  source = capture(File.expand_path("../debian-source", __dir__), package)
  Dir.mktmpdir do |work|
    capture(BUILD_ENV, RbConfig.ruby, "#{source}/#{folder}/extconf.rb", chdir: work)
    # These sources are older than some compilers, which have made errors of their warnings.
    capture("make", "CC=gcc", "ARCH_FLAG=-O1 -std=gnu17 -fpermissive -w", chdir: work)
    FileUtils.mkdir_p(destination)
    FileUtils.cp(Dir["#{work}/*.so"], destination)
  end
end

def lend_with_extension(spec_file, package, folder, place)
  spec = Gem::Specification.load(spec_file).dup
  home = File.join(Gem.default_dir, "gems", spec.full_name)
  return if File.exist?(lent = File.join(Gem.default_dir, "specifications", spec.spec_name))

  FileUtils.mkdir_p(home)
  FileUtils.cp_r("#{File.expand_path("../../gems", spec_file)}/#{spec.full_name}/.", home)
  build_extension(package, folder, File.join(home, "lib", place))
  spec.extensions = []
  File.write(lent, spec.to_ruby)
end

%w[gems specifications].each { link_children("#{DEBIAN_GEMS}/#{_1}", File.join(Gem.default_dir, _1)) }
link_children(DEBIAN_LIB, RbConfig::CONFIG["vendordir"])
EXTENSIONS.each do |name, recipe|
  Dir["/usr/lib/*/rubygems-integration/*/specifications/#{name}-*.gemspec"].each { lend_with_extension(_1, *recipe) }
end
