# frozen_string_literal: true

require "csv"

def work(random)
  rows = Array.new(5000) do |id|
    [id, "customer#{id}@example.com", "a \"note\", " * random.rand(1..6), "text " * random.rand(5..60), random.rand]
  end
  Array.new(3) do
    text = CSV.generate { |csv| [%w[id mail note text score], *rows].each { |row| csv << row } }
    CSV.parse(text, headers: true).sum { |row| row["text"].size }
  end.sum
end
