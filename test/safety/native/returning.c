#include "check.h"
#include <sys/resource.h>

static void idle(void) {
  struct heap heap = make_heap(500 * MIB, 1);
  CHECK(resident() > 500 * MIB);
  drop_heap(heap);
  FALLS_TO(resident(), 12 * MIB);
  AT_MOST(memory("\nLazyFree:"), 0);
}

static size_t switches(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

static size_t wakeups_of_others_in_a_second(void) {
  ssize_t before = switches(RUSAGE_SELF) - switches(RUSAGE_THREAD);
  sleep(1);
  return labs((ssize_t)(switches(RUSAGE_SELF) - switches(RUSAGE_THREAD)) - before);
}

static void no_wakeups(void) {
  struct heap heap = make_heap(40 * MIB, 1);
  for (size_t i = 0; i < heap.count; i++)
    if (i % 10) drop(heap.blocks[i]);
  CHECK(malloc(40 * MIB) && thread_count() == 2);
  int tries = 20;
  while (wakeups_of_others_in_a_second()) CHECK(--tries);
}

static void trim(void) {
  struct heap heap = make_heap(100 * MIB, 1);
  drop_heap(heap);
  CHECK(resident() > 50 * MIB && malloc_trim(0) == 1);
  AT_MOST(resident(), 6 * MIB);
  CHECK(malloc_trim(0) == 0);
}

static size_t mappings(void) {
  size_t lines = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int byte; (byte = getc(maps)) != EOF;) lines += byte == '\n';
  return fclose(maps), lines;
}

static void free_every_other(size_t size, size_t count) {
  struct heap heap = heap_for(count);
  for (size_t i = 0; i < count; i++) CHECK(heap.blocks[i] = malloc(size));
  AT_MOST(mappings(), 500);
  for (size_t i = 0; i < count; i += 2) free(heap.blocks[i]);
  malloc_trim(0);
  AT_MOST(mappings(), 500);
  for (size_t i = 1; i < count; i += 2) free(heap.blocks[i]);
}

static void few_mappings(void) {
  free_every_other(4 * KIB, 140000);
  free_every_other(20 * KIB, 100000);
  free_every_other(140 * KIB, 100000);
}

CASES(CASE(idle), CASE(no_wakeups), CASE(trim), CASE(few_mappings))
