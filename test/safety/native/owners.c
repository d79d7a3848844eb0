/* Blocks that pass between the allocators of one process. */
#include "check.h"

static void *symbol(void *library, const char *name) {
  void *found = dlsym(library, name);
  return CHECK(found), found;
}

static void take_blocks_from(void *(*allocate)(size_t)) {
  size_t (*glibc_in_use)(void) = symbol(dlopen(getenv("LIBRARY"), RTLD_NOW | RTLD_DEEPBIND), "bytes_in_use");
  size_t before = glibc_in_use();
  struct heap ours = make_heap(10 * MIB, 1);
  for (size_t size = 16; size < 80 * MIB; size *= 3) {
    drop(fill(allocate(size), size));
    char *block = strcpy(allocate(size), "contents");
    CHECK((block = realloc(block, size * 2)) && !strcmp(block, "contents") && malloc_usable_size(block) >= size * 2);
    CHECK(size < 4 * KIB || glibc_in_use() >= before + size * 2);
    free(block);
  }
  AT_MOST(glibc_in_use(), before + 16 * KIB);
  drop_heap(ours);
}

static void deep_bound_library(void) {
  take_blocks_from(symbol(dlopen(getenv("LIBRARY"), RTLD_NOW | RTLD_DEEPBIND), "allocate"));
}

static void libc_handle(void) { take_blocks_from(symbol(dlopen("libc.so.6", RTLD_NOW), "malloc")); }

static void whole_family(void) {
  void (*free_sized)(void *, size_t) = symbol(RTLD_DEFAULT, "free_sized");
  void (*free_aligned_sized)(void *, size_t, size_t) = symbol(RTLD_DEFAULT, "free_aligned_sized");
  size_t (*regions)(void *, size_t) = symbol(RTLD_DEFAULT, "rockpool_regions");
  for (size_t size = 16; size < MIB; size *= 5) {
    void *blocks[] = {malloc(size), calloc(1, size), reallocarray(0, 1, size), memalign(64, size),
                      valloc(size), pvalloc(size),   aligned_alloc(16, size),  0};
    CHECK(!posix_memalign(&blocks[COUNT(blocks) - 1], 256, size));
    for (size_t i = 0; i < COUNT(blocks); i++) {
      verify(fill(blocks[i], size));
      drop(fill(reallocarray(blocks[i], 3, size), 3 * size));
    }
    free_sized(malloc(size), size);
    free_aligned_sized(aligned_alloc(16, size), 16, size);
  }
  CHECK(comes_from(symbol(RTLD_DEFAULT, "malloc"), getenv("OWNER")));
  CHECK((regions(0, 0) > 0) == !strcmp(getenv("OWNER"), "rockpool"));
}

static void wrong_sizes(void) {
  void (*free_sized)(void *, size_t) = symbol(RTLD_DEFAULT, "free_sized");
  size_t before = mallinfo2().uordblks;
  for (unsigned seed = 1, i = 0; i < 20000; i++) free_sized(make(any_size(&seed)), any_size(&seed));
  CHECK(mallinfo2().uordblks == before);
  drop_heap(make_heap(10 * MIB, 1));
}

CASES(CASE(deep_bound_library), CASE(libc_handle), CASE(whole_family), CASE(wrong_sizes))
