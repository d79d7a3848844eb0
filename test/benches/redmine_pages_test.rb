# frozen_string_literal: true

require "test_helper"
require_relative "../../benches/support"

class BenchRedminePagesTest < Minitest::Test
  SEEDED = [{ identifier: "p", issues: [{ id: 1, subject: "Right." }],
              wiki: [{ title: "W", ending: "Right." }] }].freeze
  ANSWERS = {
    /issues\.json/ => '{"issues":[{"subject":"Right."}]}', /\.json/ => '{"issue":{"subject":"Right."}}',
    /\.csv/ => "\uFEFF#,Subject\n1,Right.\n", /\.pdf/ => "%PDF-1.7 Right. %%EOF\n", // => "<html>Right.</html>"
  }.freeze

  def test_every_kind_of_page_accepts_its_answer_and_refuses_a_damaged_one
    pages.each do |page|
      answer = ANSWERS.find { |pattern, _| pattern.match?(page.path) }.last

      assert page.answered_by?(answer), page.path
      refute page.answered_by?(answer[0..-4]), page.path
      refute page.answered_by?(answer.sub("Right", "Wrong")), page.path unless page.path.end_with?(".pdf")
    end
  end

  private

  def pages
    Dir.mktmpdir do |folder|
      File.write("#{folder}/seeded.json", JSON.generate(SEEDED))
      Bench::Redmine::Pages.new("#{folder}/seeded.json").take(Bench::Redmine::Pages::MIX.values.sum)
    end
  end
end
