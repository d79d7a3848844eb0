/* Each case must stop the program. SIZE is that of the misused block. */
#include "check.h"

static char *one_of_several(void) {
  size_t size = setting("SIZE", 64);
  make(size);
  char *block = make(size);
  make(size);
  return block;
}

static void *free_it(void *block) { return free(block), NULL; }

static void double_free(void) {
  char *block = one_of_several();
  free(block), free(block);
}

static void double_free_after_other_frees(void) {
  struct heap others = make_heap(MIB, 1);
  char *block = one_of_several();
  free(block), drop_heap(others), malloc_trim(0), free(block);
}

static void double_free_on_another_thread(void) {
  char *block = one_of_several();
  join(start(free_it, (size_t)block));
  free(block);
}

static void realloc_after_free(void) {
  char *block = one_of_several();
  free(block), CHECK(realloc(block, 10));
}

static void free_inside(void) { free(one_of_several() + 16); }
static void free_misaligned(void) { free(one_of_several() + 1); }
static void free_near_the_end(void) { free(one_of_several() + setting("SIZE", 64) - 16); }
static void realloc_inside(void) { CHECK(realloc(one_of_several() + 16, 10)); }

static void free_of_the_stack(void) {
  _Alignas(16) char local[64] = "";
  free_it(local + 16);
}

static void write_after_free(void) {
  char *block = one_of_several();
  free(block);
  block[9] = 1;
  for (int i = 0; i < 1000; i++) make(setting("SIZE", 64));
}

CASES(CASE(double_free), CASE(double_free_after_other_frees), CASE(double_free_on_another_thread),
      CASE(realloc_after_free), CASE(free_inside), CASE(free_misaligned), CASE(free_near_the_end),
      CASE(realloc_inside), CASE(free_of_the_stack), CASE(write_after_free))
