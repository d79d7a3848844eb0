// An extension that brings the C++ runtime into a running Ruby.
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include <ruby.h>

static void *checked(void *block, size_t size, size_t align = 16) {
  if (!block || reinterpret_cast<uintptr_t>(block) % align || malloc_usable_size(block) < size) abort();
  return memset(block, 0x5a, size);
}

static void every_new_and_delete(size_t size) {
  const std::align_val_t align{256};
  const size_t wrong = size * 7 + 100;
  operator delete(checked(operator new(size), size));
  operator delete[](checked(operator new[](size), size));
  operator delete(checked(operator new(size), size), size);
  operator delete[](checked(operator new[](size), size), size);
  operator delete(checked(operator new(size, std::nothrow), size), std::nothrow);
  operator delete[](checked(operator new[](size, std::nothrow), size), std::nothrow);
  operator delete(checked(operator new(size, align), size, 256), align);
  operator delete[](checked(operator new[](size, align), size, 256), align);
  operator delete(checked(operator new(size, align), size, 256), size, align);
  operator delete[](checked(operator new[](size, align), size, 256), size, align);
  operator delete(checked(operator new(size, align, std::nothrow), size, 256), align, std::nothrow);
  operator delete[](checked(operator new[](size, align, std::nothrow), size, 256), align, std::nothrow);
  operator delete(checked(operator new(size), size), wrong);
  free(checked(operator new(size), size));
  operator delete(checked(malloc(size), size));
}

static VALUE mix(VALUE, VALUE bytes) {
  size_t size = NUM2SIZET(bytes);
  every_new_and_delete(size);
  free(checked(ruby_xmalloc(size), size));
  ruby_xfree(checked(malloc(size), size));
  free(checked(ruby_xrealloc(malloc(size), size * 2), size * 2));
  ruby_xfree(checked(realloc(ruby_xcalloc(1, size), size * 2), size * 2));
  return Qnil;
}

static VALUE throws_bad_alloc(VALUE, VALUE bytes) {
  try {
    operator delete(operator new(NUM2SIZET(bytes)));
    return Qfalse;
  } catch (const std::bad_alloc &) {
    return operator new(NUM2SIZET(bytes), std::nothrow) ? Qfalse : Qtrue;
  }
}

static void allocate_and_say(const char *where) {
  std::vector<std::string> texts;
  for (size_t size = 1; size < 10000000; size *= 2) texts.emplace_back(size, 'x');
  dprintf(STDOUT_FILENO, "%s\n", where);
}

struct Farewell {
  const char *where;
  std::string held = std::string(5000, 'x');
  ~Farewell() { allocate_and_say(where); }
};

static pthread_key_t key;

// Sets itself again, so that it also runs after Rockpool's own destructor, in libc's last round.
static void key_destructor(void *block) {
  free(block);
  pthread_setspecific(key, malloc(100));
  allocate_and_say("key destructor");
}

static void arm_thread() {
  thread_local Farewell farewell{"thread-local destructor"};
  pthread_setspecific(key, malloc(100));
}

static VALUE allocate_at_exit(VALUE) {
  static Farewell farewell{"static destructor"};
  pthread_key_create(&key, key_destructor);
  atexit([] {
    std::thread(arm_thread).join();
    allocate_and_say("exit handler");
  });
  arm_thread();
  return Qnil;
}

static VALUE trim(VALUE) { return INT2FIX(malloc_trim(0)); }

extern "C" void Init_late() {
  VALUE late = rb_define_module("Late");
  rb_define_module_function(late, "mix", mix, 1);
  rb_define_module_function(late, "throws_bad_alloc?", throws_bad_alloc, 1);
  rb_define_module_function(late, "allocate_at_exit", allocate_at_exit, 0);
  rb_define_module_function(late, "trim", trim, 0);
}
