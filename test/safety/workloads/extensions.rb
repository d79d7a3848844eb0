# frozen_string_literal: true

# Runs rounds of work in one extension, on two threads, and prints each round's digest and resident memory.

require "digest/sha2" # Loading it on first use is not safe between threads.
require "json"
require "rockpool"

# A method for each extension, which answers with the result of some work.
module Work
  RECORDS = Array.new(1500) { { "id" => _1, "title" => "Item #{_1}", "body" => "text " * (_1 % 90) } }.freeze

  # The messages of the gRPC service are plain text.
  class Text < String
    def self.marshal(text) = text.to_s
    def self.unmarshal(text) = text
  end

  module_function

  def nokogiri
    page = Nokogiri::HTML(RECORDS.map { "<p id='#{_1["id"]}'><b>#{_1["title"]}</b>#{_1["body"]}" }.join)
    page.css("b").each { _1.replace("<i>#{_1.text.reverse}</i>") }
    page.to_xml
  end

  def ffi
    libc = FFI::DynamicLibrary.open(nil, FFI::DynamicLibrary::RTLD_LAZY)
    strdup = FFI::Function.new(:pointer, [:string], libc.find_function("strdup"))
    free = FFI::Function.new(:void, [:pointer], libc.find_function("free"))
    RECORDS.map do |record|
      copy = FFI::AutoPointer.new(strdup.call(record["body"]), free.method(:call))
      FFI::MemoryPointer.new(:char, 4000).put_string(0, copy.read_string).read_string
    end
  end

  def sassc
    SassC::Engine.new(<<~SCSS).render
      @for $i from 1 through 400 { .a-\#{$i} { width: $i * 2px; &:hover .b { color: lighten(#123, $i % 50); } } }
    SCSS
  end

  def grpc = RECORDS.first(40).map { @client.shout(Text.new(_1["body"] * 300)) }

  def vips
    image = (Vips::Image.xyz(700, 700)[0] % 251).cast(:uchar).gaussblur(2).resize(0.7)
    Vips::Image.new_from_buffer(image.write_to_buffer(".png"), "").write_to_memory
  end

  def oj = Array.new(3) { Oj.load(Oj.dump(RECORDS, mode: :strict)).last }

  def sqlite3
    database = SQLite3::Database.new(":memory:")
    database.execute_batch("create table items (id, title, body); create index titles on items (title)")
    RECORDS.each { database.execute("insert into items values (?, ?, ?)", _1.values) }
    database.execute("select length(body), group_concat(title) from items group by 1").tap { database.close }
  end

  def openssl
    key = OpenSSL::PKey::EC.generate("prime256v1")
    RECORDS.first(60).map do |record|
      cipher = OpenSSL::Cipher.new("aes-256-gcm").encrypt
      cipher.key = OpenSSL::Digest.digest("SHA256", record["title"])
      cipher.iv = "n" * 12
      sealed = cipher.update("#{record}\n" * 100) + cipher.final
      [key.verify("SHA256", key.sign("SHA256", sealed), sealed), OpenSSL::Digest.hexdigest("SHA1", sealed)]
    end
  end

  def start_grpc
    service = Class.new do
      include GRPC::GenericService
      self.marshal_class_method = :marshal
      self.unmarshal_class_method = :unmarshal
      self.service_name = "Echo"
      rpc :Shout, Text, Text
      def shout(text, _call) = Text.new(text.upcase)
    end
    server = GRPC::RpcServer.new(pool_size: 8)
    address = "127.0.0.1:#{server.add_http2_port("127.0.0.1:0", :this_port_is_insecure)}"
    server.handle(service)
    Thread.new { server.run }
    server.wait_till_running
    at_exit { server.stop }
    direct = { "grpc.enable_http_proxy" => 0 }
    @client = service.rpc_stub_class.new("ipv4:#{address}", :this_channel_is_insecure, channel_args: direct)
  end
end

name, rounds = ARGV
require name
Work.start_grpc if name == "grpc"
Vips.cache_set_max(0) if name == "vips"

digests, resident = Array.new(Integer(rounds)) do
  results = Array.new(2) { Thread.new { Digest::SHA256.hexdigest(Work.public_send(name).inspect) } }.map(&:value)
  GC.start
  [results, File.read("/proc/self/status")[/RssAnon:\s*(\d+)/, 1].to_i << 10]
end.transpose
allocated = GC.stat_heap(:malloc, :total_allocated_bytes) if Rockpool.malloc? && Rockpool.verify
puts JSON.generate(digests:, resident:, allocated:)
