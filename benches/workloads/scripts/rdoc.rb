# frozen_string_literal: true

require "rdoc/rdoc"
require "tmpdir"

def work(_random)
  sources = %w[set.rb ostruct.rb].map { |file| File.join(RbConfig::CONFIG["rubylibdir"], file) }
  Dir.mktmpdir do |folder|
    RDoc::RDoc.new.document(["--quiet", "--output", "#{folder}/doc", *sources])
    Dir["#{folder}/doc/**/*.html"].size
  end
end
