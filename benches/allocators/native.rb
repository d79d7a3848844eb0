# frozen_string_literal: true

module Bench
  # The programs in benches/native, built on first use.
  module Native
    class << self
      def program = File.join(built, "native")

      def recorder = File.join(built, "librecorder.so")

      private

      def built
        @built ||= File.join(ROOT, "target/benches/release").tap do |folder|
          Bench.run("cargo", "build", "--release", "--locked", "--target-dir", File.dirname(folder),
                    chdir: File.join(ROOT, "benches/native"))
        end
      end
    end
  end
end
