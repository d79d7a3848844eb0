# frozen_string_literal: true

module Bench
  # Gets the peers and Redmine from the Debian mirror that apt already uses.
  module Debian
    KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

    class << self
      def install
        return if @installed

        @installed = system("#{ROOT}/bin/setup", "bench") or raise Error, "`bin/setup bench` failed"
      end

      # Nil unless the package is installed.
      def version(package)
        output, = Open3.capture3("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", package)
        output[/\Ainstalled (.+)/, 1]
      end

      # The folder of a package from another release, unpacked without touching the system.
      def unpack(package, release:)
        Bench.cached("#{package}-#{release}") do |folder|
          Dir.mktmpdir do |state|
            apt = private_apt(state, release)
            Bench.run(*apt, "update")
            Bench.run(*apt, "download", package, chdir: state)
            Bench.run("dpkg-deb", "--extract", *Dir["#{state}/*.deb"], folder)
          end
        end
      end

      private

      def private_apt(state, release)
        mirror = Bench.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split.first
        raise Error, "apt knows no Debian mirror: run `apt-get update`" unless mirror

        FileUtils.mkdir_p("#{state}/lists/partial")
        File.write("#{state}/sources.list", "deb [signed-by=#{KEYRING}] #{mirror} #{release} main\n")
        ["apt-get", "-oDir::Etc::SourceList=#{state}/sources.list", "-oDir::Etc::SourceParts=-",
         "-oDir::State::Lists=#{state}/lists", "-oDir::Cache=#{state}", "-oAcquire::Languages=none"]
      end
    end
  end
end
