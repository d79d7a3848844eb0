# frozen_string_literal: true

require "test_helper"
require "objspace"

class BlockTest < Minitest::Test
  def setup = @heap = Rockpool::Heap.new(:block_test)

  def teardown = @heap.close

  def test_is_zeroed_even_in_memory_that_was_used
    [0, 1, 100, 16_400, 16_401, 1 << 20].each do |size|
      3.times do
        block = @heap.alloc(size)

        assert_equal [size, "\0".b * size], [block.size, block.read(0, size)]
        block.write(0, "\xff" * size)
        block.free
      end
    end
  end

  def test_reads_binary_copies_of_what_was_written
    block = @heap.alloc(8)

    assert_equal 5, block.write(3, "été")
    copy = block.read(2, 6)
    block.write(2, "x")

    assert_equal ["\0été".b, Encoding::BINARY], [copy, copy.encoding]
    assert_equal ["", 0], [block.read(8, 0), block.write(8, "")]
  end

  def test_refuses_to_go_out_of_bounds
    block = @heap.alloc(10)
    [[0, 11], [10, 1], [11, 0], [-1, 1], [-1, 0], [(2**62) - 1, 4], [2**64, 1], [-2**64, 1]].each do |offset, length|
      assert_raises(IndexError) { block.read(offset, length) }
      assert_raises(IndexError) { block.write(offset, "x" * length) }
    end

    assert_raises(IndexError) { block.read(1, (2**62) - 1) }
    assert_equal "3 bytes at offset 8 are outside a block of 10 bytes",
                 assert_raises(IndexError) { block.write(8, "abc") }.message
    assert_equal "\0" * 10, block.read(0, 10)
  end

  def test_refuses_negative_and_absurd_sizes
    block = @heap.alloc(10)
    [-1, (2**40) + 1, 2**62, 2**64, -2**64].each do |size|
      assert_match(/size/, assert_raises(ArgumentError) { @heap.alloc(size) }.message)
      assert_match(/size/, assert_raises(ArgumentError) { block.resize(size) }.message)
    end

    assert_raises(ArgumentError) { block.read(0, -1) }
    assert_equal [10, 10], [block.size, @heap.size]
  end

  def test_converts_no_argument
    skip "these calls break the signatures on purpose" if ENV.key?("RBS_TEST_TARGET")
    block = @heap.alloc(10)
    sly = Object.new
    sly.define_singleton_method(:to_int) { block.free || 1 }
    sly.define_singleton_method(:to_str) { block.free || "x" }

    [nil, 1.5, sly].product([%i[resize bad], [:read, :bad, 1], [:read, 0, :bad], [:write, 0, :bad]]) do |bad, call|
      assert_raises(TypeError) { block.public_send(*call.map { _1 == :bad ? bad : _1 }) }
    end
    refute_predicate block, :freed?
  end

  def test_agrees_with_a_string_through_random_writes_and_resizes
    random = Random.new(6)
    block = @heap.alloc(0)
    model = "".b
    300.times do
      size = random.rand(1 << random.rand(23))
      model = model[0, size].ljust(size, "\0")

      assert_same block, block.resize(size)
      assert model == block.read(0, block.size), "differs after resizing to #{size}"
      offset = random.rand(size + 1)
      model[offset..] = data = random.bytes(1) * (size - offset)
      block.write(offset, data)
    end

    assert_equal model.size, @heap.size
  end

  def test_every_use_after_free_or_close_raises
    freed = @heap.alloc(10).tap(&:free)
    orphan = @heap.alloc(10)
    @heap.close
    { freed => Rockpool::Heap::FreedError, orphan => Rockpool::Heap::ClosedError }.each do |block, error|
      [[:size], [:address], [:read, 0, 1], [:write, 0, "x"], [:resize, 1], [:free], [:free]].each do |call|
        assert_raises(error, call.inspect) { block.public_send(*call) }
      end
      assert_equal [true, "#<Rockpool::Block freed>"], [block.freed?, block.inspect]
    end
  end

  def test_a_frozen_block_does_not_change
    block = @heap.alloc(1).freeze

    [[:write, 0, "x"], [:resize, 2], [:free]].each { |call| assert_raises(FrozenError) { block.public_send(*call) } }
    assert_equal "\0", block.read(0, 1)
  end

  def test_cannot_be_copied_or_made_empty
    block = @heap.alloc(1)

    [-> { block.dup }, -> { block.clone }, -> { Marshal.dump(block) }, -> { Rockpool::Block.new },
     -> { Class.new(Rockpool::Block).allocate }].each { assert_raises(TypeError, &_1) }
  end

  def test_memsize_counts_the_bytes
    block = @heap.alloc(100_000)

    assert_includes 100_000..105_000, ObjectSpace.memsize_of(block)
    block.free

    assert_operator ObjectSpace.memsize_of(block), :<, 100
  end

  def test_fiddle_and_ffi_reach_the_bytes_by_address
    require "fiddle"
    block = @heap.alloc(4)
    Fiddle::Pointer.new(block.address)[0, 4] = "rock"

    assert_equal "rock", block.read(0, 4)
    return if Gem::Specification.find_all_by_name("ffi").empty?

    assert_equal "rock", ruby_value(<<~RUBY)
      require "ffi"
      block = Rockpool::Heap.new(:a).alloc(4)
      FFI::Pointer.new(block.address).put_bytes(0, "rock")
      block.read(0, 4)
    RUBY
  end
end
