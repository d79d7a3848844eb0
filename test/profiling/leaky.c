/* An extension that asks for memory in each of the places that the profiler has to cope with. */
#include <limits.h>
#include <pthread.h>
#include <ruby.h>
#include <ruby/thread.h>
#include <stdlib.h>
#include <string.h>

static void *volatile last;
static pthread_key_t at_thread_exit;

void *leaky_lose(void *bytes) {
    last = memset(malloc((size_t)bytes), 1, (size_t)bytes);
    return NULL;
}

static void lose_at_thread_exit(void *bytes) { leaky_lose(bytes); }

static void *churn(void *bytes) {
    for (;;) {
        void *volatile block = malloc((size_t)bytes);
        free(block);
    }
    return NULL;
}

static pthread_t start(void *(*work)(void *), VALUE bytes) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    int error = pthread_create(&thread, &attributes, work, (void *)NUM2SIZET(bytes));
    if (error) rb_syserr_fail(error, "pthread_create");
    return thread;
}

static VALUE with_malloc(VALUE self, VALUE bytes) {
    leaky_lose((void *)NUM2SIZET(bytes));
    return self;
}

static VALUE with_xmalloc(VALUE self, VALUE bytes) {
    last = ruby_xmalloc(NUM2SIZET(bytes));
    return self;
}

static VALUE without_gvl(VALUE self, VALUE bytes) {
    rb_thread_call_without_gvl(leaky_lose, (void *)NUM2SIZET(bytes), NULL, NULL);
    return self;
}

static VALUE in_native_thread(VALUE self, VALUE bytes) {
    pthread_join(start(leaky_lose, bytes), NULL);
    return self;
}

static VALUE when_thread_exits(VALUE self, VALUE bytes) {
    pthread_setspecific(at_thread_exit, (void *)NUM2SIZET(bytes));
    return self;
}

static VALUE churn_for_ever(VALUE self, VALUE bytes) {
    pthread_detach(start(churn, bytes));
    return self;
}

static void lose_at_exit(void) { leaky_lose((void *)(8 << 20)); }

void Init_leaky(void) {
    VALUE leaky = rb_define_module("Leaky");
    pthread_key_create(&at_thread_exit, lose_at_thread_exit);
    atexit(lose_at_exit);
    rb_define_singleton_method(leaky, "with_malloc", with_malloc, 1);
    rb_define_singleton_method(leaky, "with_xmalloc", with_xmalloc, 1);
    rb_define_singleton_method(leaky, "without_gvl", without_gvl, 1);
    rb_define_singleton_method(leaky, "in_native_thread", in_native_thread, 1);
    rb_define_singleton_method(leaky, "when_thread_exits", when_thread_exits, 1);
    rb_define_singleton_method(leaky, "churn_for_ever", churn_for_ever, 1);
}
