/* A library whose initialiser runs before Rockpool's, and makes the first allocation in the way that is named. */
#include "check.h"

static void allocate(void) { drop(make(100)), drop(make(100000)); }
static void *allocate_on_thread(void *unused) { return allocate(), unused; }

static void through_loader(void) { CHECK(dlopen("libm.so.6", RTLD_NOW) && !dlopen("absent.so", RTLD_NOW) && dlerror()); }
static void through_new_thread(void) { join(start(allocate_on_thread, 0)); }

/* Past the first 48, libc allocates for a handler while it holds their lock. */
static void through_fork_handlers(void) {
  for (int i = 0; i < 100; i++) CHECK(!pthread_atfork(allocate, allocate, allocate));
}

/* Past the first 32, setting a key allocates, and so does setting Rockpool's own. */
static void through_thread_keys(void) {
  pthread_key_t key;
  for (int i = 0; i < 100; i++) CHECK(!pthread_key_create(&key, 0));
  CHECK(!pthread_setspecific(key, &key));
}

static void with_no_keys_left(void) {
  for (pthread_key_t key; !pthread_key_create(&key, 0);) {}
}

static int has_run;

__attribute__((constructor)) static void first(int argc, char **argv) {
  struct test_case ways[] = {CASE(through_loader), CASE(through_new_thread), CASE(through_fork_handlers),
                             CASE(through_thread_keys), CASE(with_no_keys_left)};
  size_t (*regions)(void *, size_t) = dlsym(RTLD_DEFAULT, "rockpool_regions");
  CHECK(argc > 1 && regions && regions(0, 0) == 0);
  for (size_t i = 0; i < COUNT(ways); i++)
    if (!strcmp(argv[1], ways[i].name)) ways[i].run(), has_run = 1;
  allocate();
}

int main(void) {
  struct heap heap = make_heap(20 * MIB, 1);
  in_child(through_new_thread);
  through_new_thread();
  drop_heap(heap);
  return !has_run || puts("done") < 0;
}
