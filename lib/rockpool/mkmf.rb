# frozen_string_literal: true

# mkmf is set up through globals.
# rubocop:disable Style/GlobalVars
require "mkmf"
require_relative "mkmf/link"

module Rockpool
  # Lets an extension include rockpool.h and call its functions. Require it in extconf.rb, in place of mkmf.
  module Mkmf
    # Adds the source that binds the functions, and has it run before the extension's own Init function.
    def create_makefile(target, srcprefix = nil)
      link = Link.new(File.basename(target))
      File.write(Link::FILE, link.source)
      Mkmf.add_source(Link::FILE, File.join(srcprefix || $srcdir, ""))
      $CPPFLAGS += " #{link.rename_flag}"
      $distcleanfiles << Link::FILE
      super
    end

    # Once either list is set, mkmf no longer looks for sources by itself.
    def self.add_source(file, folder)
      if $objs
        $objs |= ["#{File.basename(file, ".c")}.#{$OBJEXT}"]
      else
        pattern = File.join(RbConfig.expand(folder.dup), "*.{#{MakeMakefile::SRC_EXT.join(",")}}")
        $srcs = [*($srcs || Dir[pattern]).reject { File.basename(_1) == file }, file]
      end
    end
  end
end

$INCFLAGS += " -I#{File.dirname(Rockpool::Mkmf::Link::HEADER).quote}"
MakeMakefile.prepend(Rockpool::Mkmf)
# rubocop:enable Style/GlobalVars
