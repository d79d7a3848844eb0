/* Every case here passes on glibc's malloc too. */
#include "check.h"

#define REFUSED(call, error) (errno = 0, CHECK(!(call) && errno == (error)))

static volatile size_t most = SIZE_MAX;

static void size_zero(void) {
  void *blocks[] = {malloc(0), malloc(0), calloc(0, 1), calloc(most, 0), realloc(0, 0), memalign(64, 0), valloc(0)};
  for (size_t i = 0; i < COUNT(blocks); i++)
    for (size_t j = 0; j < i; j++) CHECK(blocks[i] && blocks[j] && blocks[i] != blocks[j]);
  for (size_t i = 0; i < COUNT(blocks); i++) free(blocks[i]);
  CHECK(!realloc(malloc(10), 0) && malloc_usable_size(0) == 0);
  free(0);
}

static void impossible_sizes(void) {
  size_t sizes[] = {most, most - 15, most - 4095, most - 4096, most / 2, most / 2 + 1, most >> 12, ((size_t)1 << 52) + 20000};
  void *small = make(100), *large = make(MIB), *out = &out;
  for (size_t i = 0; i < COUNT(sizes); i++) {
    REFUSED(malloc(sizes[i]), ENOMEM);
    REFUSED(calloc(1, sizes[i]), ENOMEM);
    REFUSED(realloc(small, sizes[i]), ENOMEM);
    REFUSED(realloc(large, sizes[i]), ENOMEM);
    REFUSED(memalign(4096, sizes[i]), ENOMEM);
    REFUSED(valloc(sizes[i]), ENOMEM);
    REFUSED(pvalloc(sizes[i]), ENOMEM);
    CHECK(posix_memalign(&out, MIB, sizes[i]) == ENOMEM && out == &out);
  }
  size_t root = most / UINT32_MAX;
  REFUSED(calloc(root, root), ENOMEM);
  REFUSED(calloc(most / 2 + 2, 2), ENOMEM);
  REFUSED(reallocarray(small, most / 2 + 2, 2), ENOMEM);
  drop(small), drop(large);
}

static void alignments(void) {
  size_t sizes[] = {16, 100, 4096, 4097, 16400, 70000}, invalid[] = {0, 1, 4, 12, 24, 4097, most}, page = getpagesize();
  for (size_t align = 8; align <= 256 * MIB; align *= 2)
    for (size_t i = 0; i < COUNT(sizes); i++) {
      void *blocks[3] = {memalign(align, sizes[i]), aligned_alloc(align, sizes[i])};
      CHECK(!posix_memalign(&blocks[2], align, sizes[i]));
      for (size_t j = 0; j < 3; j++) CHECK((uintptr_t)fill(blocks[j], sizes[i]) % align == 0);
      for (size_t j = 0; j < 3; j++) drop(blocks[j]);
    }
  void *out = &out;
  for (size_t i = 0; i < COUNT(invalid); i++) CHECK(posix_memalign(&out, invalid[i], 10) == EINVAL && out == &out);
  for (size_t shift = 50; shift < 64; shift++) CHECK(posix_memalign(&out, (size_t)1 << shift, 10) == ENOMEM);
  REFUSED(memalign(most, 10), EINVAL);
  CHECK((uintptr_t)make(1) % 16 == 0 && (uintptr_t)fill(memalign(48, 16), 16) % 64 == 0);
  CHECK((uintptr_t)fill(valloc(16), 16) % page == 0 && malloc_usable_size(pvalloc(1)) >= page);
}

static void free_keeps_errno(void) {
  struct heap heap = make_heap(40 * MIB, 1);
  for (size_t i = 0; i < heap.count; i++) errno = EDOM, free(heap.blocks[i]), CHECK(errno == EDOM);
}

static void calloc_zeroes_used_memory(void) {
  for (size_t size = 16; size < 80 * MIB; size += size * 2 / 3) {
    drop(make(size));
    char *block = calloc(size, 1);
    CHECK(block && !*block && !memcmp(block, block + 1, size - 1));
    drop(fill(block, size));
  }
}

static void realloc_keeps_contents(void) {
  size_t words = 0, *block = 0;
  for (size_t more = 1; more < 12 * MIB; more += more / 2 + 1) {
    CHECK((block = reallocarray(block, more, sizeof *block)) && malloc(20000));
    for (; words < more; words++) block[words] = words;
  }
  for (; words; words /= 5) {
    CHECK(block = reallocarray(block, words, sizeof *block));
    for (size_t i = 0; i < words; i++) CHECK(block[i] == i);
  }
}

CASES(CASE(size_zero), CASE(impossible_sizes), CASE(alignments), CASE(free_keeps_errno),
      CASE(calloc_zeroes_used_memory), CASE(realloc_keeps_contents))
