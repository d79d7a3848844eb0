#include "check.h"

static atomic_int is_done;
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void *allocate(void *number) {
  for (unsigned seed = (size_t)number; !is_done; usleep(50)) churn(&seed, 300);
  return 0;
}

static void *trim(void *unused) {
  for (; !is_done; usleep(200)) malloc_trim(0);
  return unused;
}

/* libc allocates while it holds a stream, and waits for streams while it holds their list. */
static void *use_streams(void *flushes) {
  for (; !is_done; usleep(50)) {
    char *line = 0;
    size_t size = 0;
    FILE *stream = fopen("/proc/self/stat", "r");
    CHECK(stream && (flushes ? !fflush(0) : getline(&line, &size, stream) > 0) && !fclose(stream));
    free(line);
  }
  return 0;
}

/* A library that guards itself across fork, and allocates under its lock and in its handlers. */
static void lock_library(void) { pthread_mutex_lock(&library_lock), drop(make(70000)); }
static void unlock_library(void) { drop(make(900)), pthread_mutex_unlock(&library_lock); }

static void *use_library(void *unused) {
  for (; !is_done; usleep(50)) lock_library(), unlock_library();
  return unused;
}

static void grandchild(void) {
  unsigned seed = getpid();
  churn(&seed, 40);
}

static void child(void) {
  grandchild();
  if (getpid() % 8 == 0) in_child(grandchild);
  if (getpid() % 16 == 1) malloc_trim(0);
}

static void *fork_often(void *unused) {
  for (size_t i = 0; i < times(1000); i++) in_child(child);
  return unused;
}

static void beside_busy_threads(void) {
  struct heap heap = make_heap(6 * MIB, 1);
  pthread_atfork(lock_library, unlock_library, unlock_library);
  pthread_t threads[] = {start(allocate, 1),    start(allocate, 2),    start(trim, 0),
                         start(use_streams, 0), start(use_streams, 1), start(use_library, 0)};
  pthread_t other_forker = start(fork_often, 0);
  fork_often(0);
  join(other_forker);
  is_done = 1;
  for (size_t i = 0; i < COUNT(threads); i++) join(threads[i]);
  drop_heap(heap);
}

static struct heap inherited;
static int generations = 3;

static void free_what_was_inherited(void) {
  drop_heap(inherited);
  FALLS_TO(resident(), 16 * MIB);
}

static void descendants_return_memory(void) {
  inherited = make_heap(64 * MIB, generations);
  in_child(free_what_was_inherited);
  drop_heap(inherited);
  if (--generations) in_child(descendants_return_memory);
  FALLS_TO(resident(), 8 * MIB);
}

/* Each process replaces a tenth of its heap, and hands over to a child, as a daemon or a refork does. */
static void generations_do_not_grow(void) {
  struct heap heap = make_heap(24 * MIB, 1);
  size_t first = resident();
  for (unsigned generation = 1; generation <= 70; generation++) {
    pid_t parent = getpid();
    if (fork()) _exit(0);
    while (getppid() == parent) usleep(1000);
    for (unsigned seed = generation, i = 0; i < heap.count / 10; i++) {
      void **place = &heap.blocks[below(&seed, heap.count)];
      size_t size = *(size_t *)*place;
      drop(*place);
      *place = make(size);
    }
  }
  FALLS_TO(resident(), first * 5 / 4);
}

static void do_little_then_much(void) {
  unsigned seed = 1;
  churn(&seed, 200);
  AT_MOST(thread_count(), 1);
  drop_heap(make_heap(16 * MIB, seed));
  CHECK(thread_count() == 2);
}

static void allocate_once_and_idle(void) {
  drop(make(100));
  FALLS_TO(resident(), 24 * MIB);
}

static void a_child_gets_a_thread_once_it_has_a_use_for_one(void) {
  make_heap(8 * MIB, 1);
  in_child(do_little_then_much);
  /* One block stays in each page, so that the rest is holes and not empty runs. */
  struct heap heap = heap_for(48 * 256);
  while (heap.count < 48 * 256) heap.blocks[heap.count++] = make(4 * KIB);
  for (size_t i = 0; i < heap.count; i++)
    if (i % 8) drop(heap.blocks[i]);
  in_child(allocate_once_and_idle);
}

CASES(CASE(beside_busy_threads), CASE(descendants_return_memory), CASE(generations_do_not_grow),
      CASE(a_child_gets_a_thread_once_it_has_a_use_for_one))
