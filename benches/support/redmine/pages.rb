# frozen_string_literal: true

require "csv"

module Bench
  class Redmine
    # The mix of requests, the same on every run, each with a check of its answer.
    class Pages
      Page = Struct.new(:path, :check) do
        def answered_by?(body)
          check.call(body)
        rescue JSON::ParserError, CSV::MalformedCSVError
          false
        end
      end

      # Requests of each kind in every 20.
      MIX = { issue: 7, issue_list: 3, wiki: 4, issue_json: 2, list_json: 2, csv: 1, pdf: 1 }.freeze

      def initialize(seeded)
        @projects = JSON.parse(File.read(seeded, encoding: "UTF-8"), symbolize_names: true)
        @random = Random.new(1)
        @kinds = []
      end

      def take(count)
        Array.new(count) do
          @kinds = MIX.flat_map { |kind, share| [kind] * share }.shuffle(random: @random) if @kinds.empty?
          send(@kinds.pop, pick(@projects))
        end
      end

      private

      def issue(project)
        issue = pick(project[:issues])
        html("/issues/#{issue[:id]}", issue[:subject])
      end

      def issue_list(project)
        html("/projects/#{project[:identifier]}/issues?per_page=50", project[:issues].last[:subject])
      end

      def wiki(project)
        page = pick(project[:wiki])
        html("/projects/#{project[:identifier]}/wiki/#{page[:title]}", page[:ending])
      end

      def issue_json(project)
        issue = pick(project[:issues])
        Page.new("/issues/#{issue[:id]}.json?include=journals",
                 ->(body) { JSON.parse(body).dig("issue", "subject") == issue[:subject] })
      end

      def list_json(project)
        Page.new("/projects/#{project[:identifier]}/issues.json?limit=100",
                 ->(body) { JSON.parse(body)["issues"].map { _1["subject"] } == newest(project).first(100) })
      end

      def csv(project)
        Page.new("/projects/#{project[:identifier]}/issues.csv?encoding=UTF-8&c[]=all_inline&c[]=description",
                 ->(body) { CSV.parse(body.delete_prefix("\uFEFF"), headers: true)["Subject"] == newest(project) })
      end

      def pdf(project)
        Page.new("/issues/#{pick(project[:issues])[:id]}.pdf",
                 ->(body) { body.b.start_with?("%PDF-") && body.b.rstrip.end_with?("%%EOF") })
      end

      def html(path, text) = Page.new(path, ->(body) { body.include?(text) && body.include?("</html>") })

      def newest(project) = project[:issues].reverse.map { |issue| issue[:subject] }

      def pick(list) = list.sample(random: @random)
    end
  end
end
