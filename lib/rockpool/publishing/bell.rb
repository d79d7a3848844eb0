# frozen_string_literal: true

module Rockpool
  module Publishing
    # How a reader asks a process for something: it writes a question to a named pipe in the process's private folder,
    # and the answer appears there as a file. Waiting on the pipe costs an idle process nothing.
    class Bell
      FILE = "bell"
      # One size, below PIPE_BUF, so that questions from several readers are neither mixed nor split.
      QUESTION_BYTES = 64
      QUESTION = /\A(?<topic>\w+) (?<token>\h*) *\z/n
      UNCLAIMED_SECONDS = 60

      @topics = {
        "census" => lambda do
          require "json"
          JSON.generate(Rockpool.census.to_h)
        end,
        "profile" => -> { Profiling.answer(collect: false) },
        "collected_profile" => -> { Profiling.answer(collect: true) }
      }

      class << self
        # By name, what gives the answer as a String. Every question also makes the process publish a fresh sample.
        attr_reader :topics

        # Asks without waiting; false if the process cannot be reached.
        def ring(folder, topic = "sample", token = "")
          File.open(File.join(folder, FILE), File::WRONLY | File::NONBLOCK) do |pipe|
            pipe.write_nonblock("#{topic} #{token}".ljust(QUESTION_BYTES), exception: false) == QUESTION_BYTES
          end
        rescue SystemCallError
          false
        end

        # The answers by folder. A process that does not answer in time is left out.
        def ask(folders, topic, timeout:)
          token = Random.urandom(8).unpack1("H*")
          deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + timeout
          waiting = folders.select { |folder| ring(folder, topic, token) }
          answers = {}
          until waiting.empty? || Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline
            sleep 0.005
            waiting.reject! { |folder| answers[folder] = claim(File.join(folder, "#{token}.answer")) }
          end
          answers.compact
        end

        private

        def claim(path) = (File.binread(path).tap { File.delete(path) } if File.exist?(path))
      end

      attr_reader :io

      def initialize(folder)
        @folder = folder
        path = File.join(folder, FILE)
        File.mkfifo(path, 0o600)
        # Open for writing too, or the pipe would read as ended, for ever, once the first reader had gone.
        @io = File.open(path, File::RDWR | File::NONBLOCK)
      end

      # Yields once, for a fresh sample, and then answers the questions that are waiting.
      def answer
        waiting = @io.read_nonblock(QUESTION_BYTES * 64, exception: false)
        return unless waiting.is_a?(String)

        yield
        waiting.scan(/.{#{QUESTION_BYTES}}/mno).each do |question|
          match = QUESTION.match(question)
          reply(match[:topic], match[:token]) if match && !match[:token].empty?
        end
      end

      def close = @io.close

      private

      def reply(topic, token)
        sweep
        Publishing.replace(File.join(@folder, "#{token}.answer"), Bell.topics[topic]&.call || "")
      end

      def sweep
        Dir.glob("*.answer*", base: @folder) do |name|
          path = File.join(@folder, name)
          File.delete(path) if Time.now - File.mtime(path) > UNCLAIMED_SECONDS
        rescue Errno::ENOENT
          next
        end
      end
    end
  end
end
