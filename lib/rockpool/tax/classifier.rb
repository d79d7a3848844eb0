# frozen_string_literal: true

module Rockpool
  module Tax
    # Says what a stack was doing. Only the frames that Ruby code has called count, so a block that JSON or zlib yields
    # to belongs to the application.
    module Classifier
      KERNEL = %r{\A\[(kernel|guest)|/vmlinux|\.ko(\.\w+)?\z}
      RUBY = %r{/(libruby[^/]*|ruby[\d.]*)\z}
      COMPILED = %r{/perf-\d+\.map\z|\A//anon|\A\[(anon|JIT)}
      INTERPRETER = /\A(rb_)?vm_exec/
      # These work for their callers.
      RUNTIME = %r{/(libc|libm|libgmp|libpthread|ld-[\w-]+)[.-][^/]*\z|/enc/.*\.so\z|\A\[vdso}

      # A function's name, and a library's path. Work of these kinds owns all that it calls: the strings that JSON
      # makes are serialization. The first that matches any frame wins.
      OWNERS = {
        gc: [/\A(garbage_collect|gc_(start|marks?|sweep|continue|rest|compact)(_|\.|\z))/, nil],
        tls: [/\A(SSL_|ossl_ssl|gnutls_)/, %r{/lib(ssl|gnutls)\.}],
        compression: [/\A((de|in)flate|ZSTD_|LZ4_|Brotli|BZ2_|lzma_)/,
                      %r{/(lib(z|z-ng|zstd|lz4|brotli\w+|bz2|lzma|snappy|deflate)|zlib|zstdruby|brotli|snappy)\.so}],
        serialization: [/\A((rb_)?marshal_(dump|load)|[rw]_object)/,
                        %r{/json/ext/|/(oj|ox|msgpack|psych|yajl|protobuf_c|bson_native|libyaml[\w-]*)\.so}],
        hashing: [/\A(EVP_(Digest|MAC|KDF)|HMAC|(SHA\d*|MD5)_|(sha\d+|md5)_block|PKCS5_PBKDF2|XXH)/,
                  %r{/digest(\.so|/)|/(bcrypt_ext|libargon2\w*|libxxhash|xxhash)\.so}]
      }.freeze

      # Work that the application does through small calls. The innermost frame that matches wins.
      HELPERS = {
        allocation: [/\A((__libc_|_int_|je_|mi_|tc_)?(malloc|calloc|realloc|c?free|(posix_)?memalign)\z|malloc_|
                      operator\ (new|delete)|ruby_(sized_)?x(malloc|calloc|realloc|free)|objspace_(x|malloc)|
                      rb_gc_impl_(new_obj|malloc|calloc|realloc|free)|newobj_|rb_(ec_)?(wb_\w+_)?newobj)/x,
                     %r{/lib\w*malloc[^/]*\z}],
        copying: [/\A_*(mem(cpy|move|set|pcpy)|str(n?cpy|n?cat)|stpcpy|bzero)/, nil],
        hashing: [/\A((rb_)?st_(lookup|insert|update|delete|hash)|rb_(memhash|str_hash|hash_(aref|aset|lookup))|
                   (rb_)?any_hash|(ruby_)?sip_hash|find_(table_)?(entry|bin)|rebuild_table|ar_(lookup|find))/x, nil]
      }.freeze

      class << self
        # The kind of work, and for :unclassified the library in which it was done.
        def call(frames, collecting:)
          return [:kernel] if frames.first&.library&.match?(KERNEL)
          return [:gc] if collecting

          called = frames.take_while { !runs_ruby?(_1) }
          kind = owner(called) || called.lazy.filter_map { helper(_1) }.first
          kind ? [kind] : remainder(frames)
        end

        private

        def runs_ruby?(frame) = frame.library.match?(COMPILED) || frame.function&.match?(INTERPRETER)

        def owner(frames) = OWNERS.keys.find { |kind| frames.any? { matches?(_1, *OWNERS[kind]) } }

        def helper(frame) = HELPERS.keys.find { matches?(frame, *HELPERS[_1]) }

        def matches?(frame, function, library) = frame.function&.match?(function) || library&.match?(frame.library)

        # A nameless function of libc's is most often memcpy, so it is not put down to its caller.
        def remainder(frames)
          return [:unclassified, "[unknown]"] if frames.empty?

          served = frames.find { !_1.library.match?(RUNTIME) } if frames.first.function
          library = (served || frames.first).library
          [RUBY, COMPILED].any? { _1.match?(library) } ? [:application] : [:unclassified, File.basename(library)]
        end
      end
    end
  end
end
