/* What the test programs share. Each lists its cases with CASES, and runs the one that is named. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define FAIL(format, ...) (dprintf(2, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), _exit(1))
#define CHECK(claim) ((claim) ? (void)0 : FAIL("%s is false", #claim))
#define AT_MOST(value, limit) \
  ((size_t)(value) <= (size_t)(limit) ? (void)0 : FAIL("%s is %zu, over %zu", #value, (size_t)(value), (size_t)(limit)))
/* Only sleeps and reads, so whatever changes is the allocator's own doing. */
#define FALLS_TO(value, limit) \
  do { \
    for (int tries = 0; tries < 3000 && (size_t)(value) > (size_t)(limit); tries++) usleep(10000); \
    AT_MOST(value, limit); \
  } while (0)

struct test_case { const char *name; void (*run)(void); };
#define CASE(function) {#function, function}
#define CASES(...) \
  int main(int argc, char **argv) { \
    struct test_case cases[] = {__VA_ARGS__}; \
    for (size_t i = 0; i < COUNT(cases); i++) \
      if (argc > 1 && !strcmp(argv[1], cases[i].name)) return cases[i].run(), puts("done") < 0; \
    FAIL("no case is called %s", argv[1]); \
  }

static inline size_t setting(const char *name, size_t usual) { return getenv(name) ? strtoul(getenv(name), 0, 10) : usual; }
static inline size_t times(size_t usual) { return usual * setting("SCALE", 1); }

/* The number after a label in a file of /proc. It calls no malloc. */
static inline size_t proc_number(const char *path, const char *label) {
  char text[4096] = "";
  int file = open(path, O_RDONLY);
  CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0 && !close(file) && strstr(text, label));
  return strtoul(strstr(text, label) + strlen(label), 0, 10);
}

static inline size_t memory(const char *label) { return proc_number("/proc/self/smaps_rollup", label) * KIB; }
static inline size_t resident(void) { return memory("\nRss:"); }
static inline size_t thread_count(void) { return proc_number("/proc/self/status", "\nThreads:"); }

static inline int comes_from(void *function, const char *library) {
  Dl_info found;
  return dladdr(function, &found) && strstr(found.dli_fname, library);
}

static inline size_t below(unsigned *seed, size_t limit) { return rand_r(seed) % limit; }

static inline size_t any_size(unsigned *seed) {
  size_t choice = below(seed, 200);
  return below(seed, choice == 0 ? 300000 : choice < 20 ? 17000 : 400);
}

/* A block holds its size, then one byte over and over. */
static inline void *fill(void *block, size_t size) {
  CHECK(block);
  memset(block, (int)((uintptr_t)block / 16 % 255 + 1), size);
  *(size_t *)block = size;
  return block;
}

static inline void *make(size_t size) {
  size = size < 16 ? 16 : size;
  return fill(malloc(size), size);
}

static inline void verify(void *block) {
  unsigned char *rest = (unsigned char *)block + sizeof(size_t);
  size_t size = *(size_t *)block;
  CHECK(size >= 16 && size <= malloc_usable_size(block));
  CHECK(*rest == (uintptr_t)block / 16 % 255 + 1 && !memcmp(rest, rest + 1, size - sizeof(size_t) - 1));
}

static inline void drop(void *block) {
  if (block) verify(block);
  free(block);
}

/* Blocks in a list that is outside the heap. */
struct heap { void **blocks; size_t count; };

static inline struct heap heap_for(size_t most_blocks) {
  void **blocks = mmap(0, most_blocks * sizeof(void *), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(blocks != MAP_FAILED);
  return (struct heap){blocks, 0};
}

static inline struct heap make_heap(size_t bytes, unsigned seed) {
  struct heap heap = heap_for(bytes / 256 + 1000);
  for (size_t made = 0; made < bytes; made += *(size_t *)heap.blocks[heap.count++])
    heap.blocks[heap.count] = make(any_size(&seed));
  return heap;
}

static inline void drop_heap(struct heap heap) {
  for (size_t i = 0; i < heap.count; i++) drop(heap.blocks[i]);
  munmap(heap.blocks, heap.count * sizeof(void *));
}

static inline void churn(unsigned *seed, size_t turns) {
  void *blocks[32] = {0};
  while (turns--) {
    void **place = &blocks[below(seed, COUNT(blocks))];
    drop(*place);
    *place = make(any_size(seed));
  }
  for (size_t i = 0; i < COUNT(blocks); i++) drop(blocks[i]);
}

static inline pthread_t start_on(size_t stack_bytes, void *(*work)(void *), size_t argument) {
  pthread_t thread;
  pthread_attr_t attributes;
  CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, stack_bytes));
  CHECK(!pthread_create(&thread, &attributes, work, (void *)argument) && !pthread_attr_destroy(&attributes));
  return thread;
}

static inline pthread_t start(void *(*work)(void *), size_t argument) { return start_on(256 * KIB, work, argument); }
static inline void join(pthread_t thread) { CHECK(!pthread_join(thread, 0)); }

static inline void in_child(void (*work)(void)) {
  int status;
  pid_t child = fork();
  if (!child) work(), _exit(0);
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  AT_MOST(status, 0);
}
