/* Lets the tests call each function of rockpool.h. Pointers are Integers; a failure is [answer, errno]. */
#include <ruby.h>
#include <ruby/thread.h>
#include <rockpool.h>
#include <errno.h>
#include <pthread.h>

#define POINTER(value) ((void *)NUM2SIZET(value))
#define TEXT(value) (NIL_P(value) ? NULL : StringValueCStr(value))
#define ANSWER(call, failure)                                                                         \
    errno = 0;                                                                                        \
    size_t answer = (size_t)(call);                                                                   \
    int error = errno;                                                                                \
    return answer == (size_t)(failure) ? rb_assoc_new(SSIZET2NUM((ssize_t)answer), INT2NUM(error)) : SIZET2NUM(answer)

static VALUE open_heap(VALUE self, VALUE name, VALUE flags) { ANSWER(rockpool_heap_open(TEXT(name), NUM2UINT(flags)), 0); }
static VALUE clear_heap(VALUE self, VALUE heap) { ANSWER(rockpool_heap_clear(POINTER(heap)), -1); }
static VALUE alloc(VALUE self, VALUE heap, VALUE size) { ANSWER(rockpool_alloc(POINTER(heap), NUM2SIZET(size)), 0); }
static VALUE figure(VALUE self, VALUE heap, VALUE key) { ANSWER(rockpool_stat(TEXT(heap), TEXT(key)), SIZE_MAX); }
static VALUE usable_size(VALUE self, VALUE block) { return SIZET2NUM(rockpool_usable_size(POINTER(block))); }
static VALUE close_heap(VALUE self, VALUE heap) { return rockpool_heap_close(POINTER(heap)), Qnil; }
static VALUE release(VALUE self, VALUE block) { return rockpool_free(POINTER(block)), Qnil; }
static VALUE peek(VALUE self, VALUE block, VALUE size) { return rb_str_new(POINTER(block), NUM2LONG(size)); }
static VALUE fill(VALUE self, VALUE block, VALUE size) { return memset(POINTER(block), 'x', NUM2SIZET(size)), block; }

static VALUE zeroed(VALUE self, VALUE heap, VALUE count, VALUE size) {
    ANSWER(rockpool_calloc(POINTER(heap), NUM2SIZET(count), NUM2SIZET(size)), 0);
}

static VALUE aligned(VALUE self, VALUE heap, VALUE alignment, VALUE size) {
    ANSWER(rockpool_aligned_alloc(POINTER(heap), NUM2SIZET(alignment), NUM2SIZET(size)), 0);
}

static VALUE resize(VALUE self, VALUE heap, VALUE block, VALUE size) {
    ANSWER(rockpool_realloc(POINTER(heap), POINTER(block), NUM2SIZET(size)), 0);
}

/* Opens, fills and closes a heap that other threads do the same to. Answers with the number of faults. */
static void *share(void *rounds) {
    size_t faults = 0;
    for (size_t round = 0; round < (size_t)rounds; round++) {
        rockpool_heap *heap = rockpool_heap_open("contested", ROCKPOOL_REPORT_TO_GC);
        size_t *blocks[32];
        for (size_t i = 0; i < 32; i++) *(blocks[i] = rockpool_alloc(heap, 8 + i * 700)) = (size_t)&blocks[i];
        faults += rockpool_stat("contested", "heap_live_slots") < 32;
        for (size_t i = 0; i < 32; i++) {
            faults += *blocks[i] != (size_t)&blocks[i];
            rockpool_free(blocks[i]);
        }
        rockpool_heap_close(heap);
    }
    return (void *)faults;
}

static void *share_forever(void *unused) {
    for (;;) share((void *)1);
    return NULL;
}

static void *share_in_threads(void *rounds) {
    pthread_t threads[4];
    size_t faults = 0;
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, share, rounds);
    for (int i = 0; i < 4; i++) {
        void *found;
        pthread_join(threads[i], &found);
        faults += (size_t)found;
    }
    return (void *)faults;
}

static VALUE contest(VALUE self, VALUE rounds) {
    return SIZET2NUM((size_t)rb_thread_call_without_gvl(share_in_threads, POINTER(rounds), NULL, NULL));
}

static VALUE contest_forever(VALUE self) {
    pthread_t thread;
    return INT2NUM(pthread_create(&thread, NULL, share_forever, NULL));
}

static void *allocate_much(void *heap) {
    for (int i = 0; i < 100; i++) rockpool_alloc(heap, 1 << 20);
    return NULL;
}

static VALUE alloc_in_native_thread(VALUE self, VALUE heap) {
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_much, POINTER(heap));
    return INT2NUM(pthread_join(thread, NULL));
}

void Init_probe(void) {
    VALUE probe = rb_define_module("Probe");
#define DEFINE(function, arity) rb_define_module_function(probe, #function, function, arity)
    DEFINE(open_heap, 2); DEFINE(clear_heap, 1); DEFINE(close_heap, 1); DEFINE(figure, 2);
    DEFINE(alloc, 2); DEFINE(zeroed, 3); DEFINE(aligned, 3); DEFINE(resize, 3); DEFINE(release, 1);
    DEFINE(usable_size, 1); DEFINE(peek, 2); DEFINE(fill, 2);
    DEFINE(contest, 1); DEFINE(contest_forever, 0); DEFINE(alloc_in_native_thread, 1);
}
