# frozen_string_literal: true

module Rockpool
  module Boot
    # How this process was started. Where that cannot be known it refuses, rather than run something else.
    class Invocation
      # Positions in /proc/self/stat, counted from after the program's name.
      FLAGS = 6
      STACK_START = 25
      FORKED_WITHOUT_EXEC = 0x40

      def initialize
        @script = Process.argv0
        @status = File.binread("/proc/self/stat").rpartition(")").last.split.map(&:to_i)
        @words = File.binread("/proc/self/cmdline").chomp("\0").split("\0", -1)
      end

      def interpreter = File.readlink("/proc/self/exe")

      def name = retitled? ? interpreter : @words.first

      # Everything after the interpreter's name.
      def arguments
        # Restarting a worker would start a second server.
        refuse "this process was forked from another" if @status[FLAGS].anybits?(FORKED_WITHOUT_EXEC)
        refuse "this script cannot be read a second time" if directories.empty?
        return without_chdir(@words.drop(1)) unless retitled?

        bundle_exec_arguments || plain_arguments || refuse("a process title has replaced the command line")
      end

      # The program may have changed directory since it started, and PWD may be a parent's. Of the two,
      # the one where more of the arguments name files is the one that they were meant for.
      def directory
        words = arguments
        directories.max_by { |folder| words.count { File.exist?(File.absolute_path(_1.b, folder.b)) } }
      end

      private

      def refuse(reason)
        raise Preload::Unavailable, "#{reason}, so it must be started with `rockpool exec`"
      end

      def directories = [Dir.pwd, *ENV.fetch("PWD", nil)].select { @script == "-e" || script_in?(_1) }

      def script_in?(folder)
        path = File.absolute_path(@script.b, folder.b)
        main = Thread.main.backtrace_locations&.last
        File.file?(path) && (main&.path != @script || !main.absolute_path || File.identical?(path, main.absolute_path))
      end

      # A title is one word, and Ruby blanks the rest of the command line.
      def retitled? = @words[1].to_s.empty?

      # Ruby has already followed -C; a relative one would not work twice.
      def without_chdir(words)
        options = words.take_while { ![@script.b, "--", "-S"].include?(_1) }
        kept = [nil, *options].each_cons(2).filter_map do |before, word|
          word unless before == "-C" || word.start_with?("-C")
        end
        kept + words.drop(options.size)
      end

      # `bundle exec` loads a Ruby program into its own process and sets the title. It keeps the arguments, which
      # the program may have taken out of ARGV. The options that Ruby itself was given are lost, but for their effects.
      def bundle_exec_arguments
        command = defined?(Bundler::CLI::Exec) && ObjectSpace.each_object(Bundler::CLI::Exec).first
        return unless command

        jit = "--yjit" if defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?
        [*jit, *("-w" if $VERBOSE), "--", Bundler.which(command.cmd) || command.cmd, *command.args.grep(String)]
      end

      # The count of words survives on the stack. If ARGV makes it up, there were no options and none was consumed.
      def plain_arguments
        count = File.binread("/proc/self/mem", 8, @status[STACK_START]).unpack1("J")
        ["--", @script, *ARGV] if @script != "-e" && count == ARGV.size + 2
      end
    end
  end
end
