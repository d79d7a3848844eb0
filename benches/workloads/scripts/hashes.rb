# frozen_string_literal: true

def work(random)
  keys = Array.new(200) { |index| :"attribute_#{index}" }
  recent = Array.new(3000) { {} }
  80_000.times do |index|
    hash = {}
    (2**random.rand(2.0..7.0)).to_i.times { |key| hash[keys[key]] = index }
    recent[index % 3000] = hash.merge(id: index)
  end
  recent.sum(&:size)
end
