# frozen_string_literal: true

def work(random)
  recent = Array.new(2000) { [] }
  70_000.times do |index|
    list = []
    (2**random.rand(2.0..8.0)).to_i.times { |item| list << item }
    recent[index % 2000] = (list + recent[random.rand(2000)].first(50)).reverse
  end
  recent.sum(&:sum)
end
