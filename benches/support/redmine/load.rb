# frozen_string_literal: true

require "net/http"

module Bench
  class Redmine
    # Clients that each send their next request as soon as the last one is answered.
    class Load
      def initialize(port, pages, clients:)
        @port = port
        @total = pages.size
        @waiting = Queue.new(pages).close
        @clients = Array.new(clients) { Thread.new { client } }
      end

      # The share of the requests that have been sent.
      def progress = 1 - @waiting.size.fdiv(@total)

      def sending? = !@waiting.empty?

      # Waits for all answers, checks them, and returns the seconds that each took. Checking comes
      # last so that it takes no CPU from the server.
      def finish
        @clients.flat_map(&:value).map do |page, response, seconds|
          body = response.body.force_encoding(Encoding::UTF_8)
          next seconds if response.code == "200" && page.answered_by?(body)

          raise Error, "wrong answer to #{page.path}: #{response.code} #{body[0, 300].inspect}"
        end
      end

      private

      def client
        Thread.current.report_on_exception = false
        answers = []
        while (page = @waiting.pop)
          start = Bench.now
          response = Net::HTTP.start("127.0.0.1", @port, nil, max_retries: 0, read_timeout: 120) { _1.get(page.path) }
          answers << [page, response, Bench.now - start]
        end
        answers
      ensure
        @waiting.clear
      end
    end
  end
end
