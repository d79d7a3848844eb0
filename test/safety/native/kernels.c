/* Stands between the allocator and the kernel, to show one process a kernel that is set up differently:
   PAGE_SIZE for bigger pages, HUGE_PAGES for "always", and COMMIT_LIMIT for strict overcommit. */
#include "check.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static atomic_size_t committed, discards;

static size_t real_page(void) { return getpagesize(); }
static size_t page(void) { return setting("PAGE_SIZE", real_page()); }
static size_t whole_pages(size_t bytes) { return (bytes + page() - 1) / page() * page(); }
static int is_misaligned(void *start) { return (uintptr_t)start % page() ? errno = EINVAL : 0; }

extern long __sysconf(int);
long sysconf(int name) { return name == _SC_PAGESIZE ? (long)page() : __sysconf(name); }

void *mmap(void *hint, size_t bytes, int access, int flags, int file, off_t offset) {
  size_t slack = page() - real_page();
  bytes = whole_pages(bytes);
  if (committed + bytes > setting("COMMIT_LIMIT", SIZE_MAX)) return errno = ENOMEM, MAP_FAILED;
  char *start = (char *)syscall(SYS_mmap, hint, bytes + slack, access, flags, file, offset);
  if (start == MAP_FAILED) return start;
  char *aligned = (char *)whole_pages((uintptr_t)start);
  if (aligned > start) syscall(SYS_munmap, start, aligned - start);
  if (aligned < start + slack) syscall(SYS_munmap, aligned + bytes, start + slack - aligned);
  if (getenv("HUGE_PAGES")) syscall(SYS_madvise, aligned, bytes, MADV_HUGEPAGE);
  committed += bytes;
  return aligned;
}

int munmap(void *start, size_t bytes) {
  if (is_misaligned(start)) return -1;
  committed -= whole_pages(bytes);
  return syscall(SYS_munmap, start, whole_pages(bytes));
}

int madvise(void *start, size_t bytes, int advice) {
  CHECK(!is_misaligned(start));
  discards += advice == MADV_DONTNEED;
  return syscall(SYS_madvise, start, whole_pages(bytes), advice);
}

int mincore(void *start, size_t bytes, unsigned char *flags) {
  CHECK(!is_misaligned(start));
  for (size_t at = 0; at < bytes; at += page())
    if (syscall(SYS_mincore, (char *)start + at, real_page(), flags++)) return -1;
  return 0;
}

static void purging_spares_neighbours(void) {
  struct heap heap = make_heap(48 * MIB, 1);
  for (unsigned seed = 1, round = 0; round < 4; round++) {
    for (size_t i = 0; i < heap.count; i++)
      if (below(&seed, 4)) drop(heap.blocks[i]), heap.blocks[i] = 0;
    malloc_trim(0);
    churn(&seed, 2000);
  }
  drop_heap(heap);
  malloc_trim(0);
  CHECK(discards > 0 && (uintptr_t)valloc(1) % page() == 0);
  AT_MOST(resident(), 8 * MIB);
}

static void huge_pages_do_not_bloat(void) {
  /* Ruby turns them off, and its children inherit that. */
  CHECK(!prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0));
  struct heap heap = heap_for(100);
  for (; heap.count < 100; heap.count++) heap.blocks[heap.count] = fill(malloc(2 * MIB), 16);
  for (size_t size = 16; size < 20000; size += size / 8) make(size);
  AT_MOST(memory("\nAnonHugePages:"), 0);
  AT_MOST(resident(), 8 * MIB);

  char *control = mmap(0, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  control[8 * MIB] = 1;
  if (!memory("\nAnonHugePages:")) puts("this kernel gives no huge pages");
}

/* Whichever size used the memory up, any other can have it next. */
static void exhaust_and_recover(size_t limit) {
  struct heap heap = heap_for(limit / 200);
  size_t sizes[] = {200, 20 * MIB, 5000, 100000, 3 * MIB};
  for (size_t i = 0; i < COUNT(sizes); i++) {
    for (errno = 0; (heap.blocks[heap.count] = malloc(sizes[i])); heap.count++) fill(heap.blocks[heap.count], 64);
    CHECK(errno == ENOMEM && heap.count * sizes[i] > limit / 2);
    CHECK(!realloc(heap.blocks[0], limit) && !calloc(1, limit));
    while (heap.count) drop(heap.blocks[--heap.count]);
  }
  drop(make(limit / 2));
  /* The rest of the program needs address space too, as for Ruby's object pages and thread stacks. */
  CHECK(mmap(0, limit / 2, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void under_limit(int resource) {
  CHECK(!setrlimit(resource, &(struct rlimit){128 * MIB, 128 * MIB}));
  exhaust_and_recover(128 * MIB);
}

static void address_limit(void) { under_limit(RLIMIT_AS); }
static void data_limit(void) { under_limit(RLIMIT_DATA); }
static void commit_limit(void) { exhaust_and_recover(setting("COMMIT_LIMIT", 0)); }

CASES(CASE(purging_spares_neighbours), CASE(huge_pages_do_not_bloat), CASE(address_limit), CASE(data_limit),
      CASE(commit_limit))
