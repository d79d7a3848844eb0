/* Loaded with RTLD_DEEPBIND, this library gets glibc's own malloc. */
#include <malloc.h>

void *allocate(size_t size) { return malloc(size); }
size_t bytes_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }
