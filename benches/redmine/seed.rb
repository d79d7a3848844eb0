# frozen_string_literal: true

# Fills a fresh Redmine with the same issues and wiki pages every time, and lists them in seeded.json.

RANDOM = Random.new(1)
WORDS = %w[
  request worker memory deploy cache timeout queue database index migration session upload export report invoice
  customer search filter slow fails after before when every the a in on with without naïve größer café
].freeze

def pick(list) = list.sample(random: RANDOM)

def sentence = "#{Array.new(RANDOM.rand(5..16)) { pick(WORDS) }.join(" ").capitalize}."

def paragraph = Array.new(RANDOM.rand(1..6)) { sentence }.join(" ")

def section
  case RANDOM.rand(8)
  when 0 then "h2. #{sentence}"
  when 1 then Array.new(4) { "* *#{pick(WORDS)}* #{sentence}" }.join("\n")
  when 2 then Array.new(5) { "|#{Array.new(4) { pick(WORDS) }.join("|")}|" }.join("\n")
  when 3 then %(<pre><code class="ruby">\n#{"jobs.each { |job| job.retry(wait: 5) if job.failed? }\n" * 6}</code></pre>)
  when 4 then "See ##{RANDOM.rand(1..100)} and [[Page_#{RANDOM.rand(10)}]]. #{paragraph}"
  else paragraph
  end
end

def text(sections) = Array.new(RANDOM.rand(sections)) { section }.join("\n\n")

def create_issue(project, users)
  issue = Issue.create!(project:, tracker: pick(project.trackers.to_a), subject: sentence,
                        description: text(1..6), author: pick(users), assigned_to: pick(users),
                        priority: pick(IssuePriority.all.to_a), estimated_hours: RANDOM.rand(1..40))
  RANDOM.rand(0..6).times { Journal.create!(journalized: issue, user: pick(users), notes: text(1..2)) }
  { id: issue.id, subject: issue.subject }
end

def create_wiki_page(project, number, author)
  ending = sentence
  content = WikiContent.new(text: "h1. Page #{number}\n\n{{toc}}\n\n#{text(10..60)}\n\n#{ending}", author:)
  WikiPage.new(wiki: project.wiki, title: "Page_#{number}").save_with_content(content) or abort "no wiki page"
  { title: "Page_#{number}", ending: }
end

ActiveRecord::Base.transaction do
  Redmine::DefaultData::Loader.load("en")
  { login_required: "0", rest_api_enabled: "1", notified_events: [], text_formatting: "textile" }
    .each { |name, value| Setting[name] = value }
  users = Array.new(12) do |number|
    User.create!(login: "user#{number}", firstname: "User", lastname: number.to_s, mail: "user#{number}@example.com")
  end
  projects = [40, 110, 250].map do |size|
    project = Project.create!(name: "Project #{size}", identifier: "project-#{size}", is_public: true)
    users.each { |user| Member.create!(project:, user:, roles: [Role.givable.first]) }
    { identifier: project.identifier, issues: Array.new(size) { create_issue(project.reload, users) },
      wiki: Array.new(10) { |number| create_wiki_page(project, number, pick(users)) } }
  end
  File.write("seeded.json", JSON.generate(projects))
end
