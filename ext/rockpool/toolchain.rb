# frozen_string_literal: true

require "rbconfig"

module Rockpool
  # Runs cargo, and says what to install when a tool is missing.
  module Toolchain
    MANIFEST = File.expand_path("../../Cargo.toml", __dir__)
    OLDEST_RUST = File.read(MANIFEST, encoding: "UTF-8")[/^rust-version = "(.+)"/, 1]

    RUST = "install Rust #{OLDEST_RUST} or later, with rustup (https://rustup.rs) or your system's packages".freeze
    LIBCLANG = "install libclang-19-dev (Debian, Ubuntu), clang-devel (Fedora), clang-dev (Alpine) or " \
               "Xcode's command line tools (macOS); if it is in an unusual place, set LIBCLANG_PATH to its folder"

    # What a failed build printed => what that means. Only bindgen knows all the places where libclang may be.
    CAUSES = {
      /Unable to find libclang/ => "libclang was not found: #{LIBCLANG}",
      /'std\w+\.h' file not found/ => "libclang is too old for this Ruby, or lacks its headers: #{LIBCLANG}",
      /linker `\S+` not found/ => "there is no C linker: install build-essential (Debian) or build-base (Alpine)"
    }.freeze

    class << self
      def check
        stop "it needs a 64-bit Ruby, and this one is #{RUBY_PLATFORM}" if 0.size < 8
        version = cargo_version or stop "cargo was not found: #{RUST}"
        stop "cargo #{version} is too old: #{RUST}" if (numbers(version) <=> numbers(OLDEST_RUST)).negative?
        return if File.file?(File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby.h"))

        stop "Ruby's headers were not found: install ruby-dev (Debian, Ubuntu, Alpine) or ruby-devel (Fedora)"
      end

      def cargo(env, command, *arguments)
        log = IO.popen(env, [program, command, "--manifest-path", MANIFEST, *arguments], err: %i[child out]) do |output|
          output.each_line.map { |line| line.tap { $stderr.write(line) }.b }.join
        end
        return if Process.last_status.success?

        stop CAUSES.find { |sign, _| log.match?(sign) }&.last || "`cargo #{command}` failed; its messages are above"
      end

      private

      def program = ENV.fetch("CARGO", "cargo")

      def cargo_version
        IO.popen([program, "--version"], &:read)[/\d+\.\d+\.\d+/]
      rescue SystemCallError
        nil
      end

      def numbers(version) = version.split(".").map(&:to_i)

      def stop(message) = abort("\nrockpool: #{message}")
    end
  end
end
