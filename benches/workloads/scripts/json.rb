# frozen_string_literal: true

def work(random)
  records = Array.new(2000) do |id|
    { id:, title: "t" * random.rand(20..90), body: "word " * random.rand(5..300),
      tags: Array.new(random.rand(8)) { |tag| "tag #{tag}" }, author: { name: "n" * random.rand(5..40), admin: false } }
  end
  Array.new(20) { JSON.parse(JSON.generate(records)).sum { |record| record["body"].size } }.sum
end
