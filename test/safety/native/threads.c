#include "check.h"
#include <limits.h>
#include <setjmp.h>

static void *use_every_path(void *number) {
  drop_heap(make_heap(12 * MIB, (size_t)number));
  free(realloc(calloc(1, 40 * MIB), 90 * MIB));
  malloc_trim(0);
  CHECK(mallinfo2().arena < 1024 * MIB);
  return 0;
}

static void smallest_stacks(void) {
  for (size_t i = 0; i < 4; i++) join(start_on(PTHREAD_STACK_MIN, use_every_path, i));
}

static atomic_int asleep;

static void *work_then_sleep(void *number) {
  unsigned seed = (size_t)number;
  churn(&seed, 5000);
  asleep++;
  for (;;) pause();
}

static void sleepers(void) {
  for (size_t i = 0; i < 100; i++) start(work_then_sleep, i);
  while (asleep < 100) usleep(1000);
  FALLS_TO(resident(), 6 * MIB);
}

static void *live_briefly(void *number) {
  unsigned seed = (size_t)number;
  churn(&seed, 4);
  /* libc frees this text after the thread's exit hooks have run. */
  CHECK(strerror(-1));
  return make(100);
}

static void short_lived(void) {
  size_t early = 0;
  for (size_t i = 0; i < times(100000); i += 10) {
    pthread_t threads[10];
    void *block;
    for (size_t j = 0; j < 10; j++) threads[j] = start(live_briefly, i + j);
    for (size_t j = 0; j < 10; j++) CHECK(!pthread_join(threads[j], &block)), drop(block);
    if (i == 5000) early = resident();
  }
  FALLS_TO(resident(), early + MIB);
}

static int channel[2];
enum { PRODUCERS = 8, BATCH = 64 };

static void *produce(void *number) {
  unsigned seed = (size_t)number;
  for (size_t i = 0; i < times(2000); i++) {
    void *batch[BATCH];
    for (size_t j = 0; j < BATCH; j++) batch[j] = make(below(&seed, 1000));
    CHECK(write(channel[1], batch, sizeof batch) == sizeof batch);
  }
  return 0;
}

/* About 500 MiB passes through a pipe that holds 4 MiB of blocks. */
static void *only_free(void *unused) {
  for (size_t i = 0; i < PRODUCERS * times(2000); i++) {
    void *batch[BATCH];
    CHECK(read(channel[0], batch, sizeof batch) == sizeof batch);
    for (size_t j = 0; j < BATCH; j++) drop(batch[j]);
    if (i % 500 == 0) AT_MOST(resident(), 32 * MIB);
  }
  return unused;
}

static void producers_and_one_freer(void) {
  CHECK(!pipe(channel) && fcntl(channel[1], F_SETPIPE_SZ, 64 * KIB) > 0);
  for (size_t i = 0; i < PRODUCERS; i++) start(produce, i);
  join(start(only_free, 0));
}

/* A signal that the program waits for must not go to the purging thread, where it would be fatal. */
static void signals_stay_with_the_program(void) {
  struct heap heap = make_heap(20 * MIB, 1);
  CHECK(thread_count() == 2);
  int numbers[] = {SIGTERM, SIGUSR1, SIGCHLD, SIGALRM, SIGRTMIN}, received;
  sigset_t set;
  for (size_t i = 0; i < COUNT(numbers); i++) {
    CHECK(!sigemptyset(&set) && !pthread_sigmask(SIG_SETMASK, 0, &set) && !sigismember(&set, numbers[i]));
    CHECK(!sigaddset(&set, numbers[i]) && !pthread_sigmask(SIG_SETMASK, &set, 0) && !kill(getpid(), numbers[i]));
    usleep(10000);
    CHECK(!sigwait(&set, &received) && received == numbers[i]);
  }
  drop_heap(heap);
}

static void main_thread_leaves_first(void) {
  make_heap(20 * MIB, 1);
  CHECK(thread_count() == 2 && puts("done") > 0);
  pthread_exit(0);
}

/* Ruby raises SystemStackError by jumping out of its handler for the fault. */
static sigjmp_buf rescue;
static struct heap trail;
static void jump_out(int number) { siglongjmp(rescue, number); }

__attribute__((noinline)) static size_t descend(size_t size, size_t padding) {
  volatile char frame[padding + 1];
  frame[0] = 0;
  free(malloc(size));
  void *block = realloc(malloc(size), size * 2);
  trail.blocks[trail.count++] = block;
  return (block ? descend(size, padding) : 0) + frame[0];
}

static void *overflow(void *unused) {
  static char spare[64 * KIB];
  CHECK(!sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0));
  for (volatile size_t i = 0; i < 600; i++) {
    if (!sigsetjmp(rescue, 1)) descend(16 << i % 12, i % 25 * 16);
    while (trail.count) free(trail.blocks[--trail.count]);
  }
  return unused;
}

static void stack_overflows(void) {
  trail = heap_for(10000);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, 0);
  join(start_on(PTHREAD_STACK_MIN + 16 * KIB, overflow, 0));
  use_every_path(0);
}

CASES(CASE(smallest_stacks), CASE(sleepers), CASE(short_lived), CASE(producers_and_one_freer),
      CASE(signals_stay_with_the_program), CASE(main_thread_leaves_first), CASE(stack_overflows))
