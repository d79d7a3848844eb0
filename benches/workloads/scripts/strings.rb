# frozen_string_literal: true

def work(random)
  pieces = Array.new(500) { "word " * random.rand(1..40) }
  recent = Array.new(500, "")
  40_000.times do |index|
    page = +""
    (2**random.rand(1.0..8.0)).to_i.times { |piece| page << pieces[(index + piece) % 500] }
    recent[index % 500] = "<p>#{page}</p>"
  end
  recent.sum(&:size)
end
