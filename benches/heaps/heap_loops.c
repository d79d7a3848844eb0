/* The loops that benches/heaps.rb times. Each answers with nanoseconds. */
#include <ruby.h>
#include <rockpool.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static uint32_t next(uint32_t *state) {
    return (*state = *state * 1664525 + 1013904223) >> 8;
}

/* Keeps `live` blocks of 16 to `largest` bytes, and replaces one at random, `steps` times. */
#define CHURN(ALLOC, FREE)                                               \
    for (long i = 0; i < steps; i++) {                                   \
        char **block = &blocks[next(&state) & (live - 1)];               \
        FREE(*block);                                                    \
        *block = ALLOC(16 + ((uint64_t)next(&state) * (largest - 15) >> 24)); \
        **block = 1;                                                     \
    }                                                                    \
    for (long i = 0; i < live; i++) FREE(blocks[i]);

#define HEAP_ALLOC(size) rockpool_alloc(heap, size)

static VALUE churn(VALUE self, VALUE use_heap, VALUE step_count, VALUE live_count, VALUE largest_size) {
    long steps = NUM2LONG(step_count), live = NUM2LONG(live_count), largest = NUM2LONG(largest_size);
    rockpool_heap *heap = rockpool_heap_open("churn", ROCKPOOL_REPORT_TO_GC);
    char **blocks = ZALLOC_N(char *, live);
    uint32_t state = 1;

    double start = now();
    if (RTEST(use_heap)) {
        CHURN(HEAP_ALLOC, rockpool_free)
    } else {
        CHURN(ruby_xmalloc, ruby_xfree)
    }
    double elapsed = now() - start;

    xfree(blocks);
    rockpool_heap_close(heap);
    return DBL2NUM(elapsed / steps);
}

/* Fills a heap, and times only its end: closing it, or freeing the blocks in the order they came. */
static VALUE drop(VALUE self, VALUE at_once, VALUE block_count, VALUE block_size) {
    long count = NUM2LONG(block_count), size = NUM2LONG(block_size);
    rockpool_heap *heap = rockpool_heap_open("drop", 0);
    char **blocks = ALLOC_N(char *, count);
    for (long i = 0; i < count; i++) *(blocks[i] = rockpool_alloc(heap, size)) = 1;

    double start = now();
    if (RTEST(at_once)) {
        rockpool_heap_close(heap);
    } else {
        for (long i = 0; i < count; i++) rockpool_free(blocks[i]);
    }
    double elapsed = now() - start;

    if (!RTEST(at_once)) rockpool_heap_close(heap);
    xfree(blocks);
    return DBL2NUM(elapsed);
}

void Init_heap_loops(void) {
    VALUE loops = rb_define_module("HeapLoops");
    rb_define_module_function(loops, "churn", churn, 4);
    rb_define_module_function(loops, "drop", drop, 3);
}
