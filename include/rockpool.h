/* Rockpool's named heaps. To build against them, require "rockpool/mkmf" in extconf.rb.
 *
 * Any thread may call any function, with or without the GVL. None raises, unwinds or starts a collection.
 */

#ifndef ROCKPOOL_H
#define ROCKPOOL_H

/* Generated from ext/abi by `rake header`: edit the source, not this file. */

#include <stddef.h>
#include <stdint.h>

/**
 * Changes when a function is removed or changes its meaning, but not when one is added.
 */
#define ROCKPOOL_ABI_VERSION 1

/**
 * A flag for `rockpool_heap_open`: the heap's growth counts towards Ruby's next collection, as
 * `ruby_xmalloc` does. Set it if Ruby objects own the blocks.
 */
#define ROCKPOOL_REPORT_TO_GC 1

/**
 * An open heap.
 */
typedef struct rockpool_heap rockpool_heap;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Allocates `size` bytes, aligned to 16. A size of 0 gives a block too.
 *
 * This and the next three functions fail with NULL and ENOMEM, or EINVAL if `heap` is NULL.
 */
void *rockpool_alloc(const struct rockpool_heap *heap, size_t size);

/**
 * Allocates `count * size` bytes of zeros. A product that overflows is ENOMEM.
 */
void *rockpool_calloc(const struct rockpool_heap *heap, size_t count, size_t size);

/**
 * Allocates `size` bytes at a multiple of `alignment`, which must be a power of two (EINVAL).
 */
void *rockpool_aligned_alloc(const struct rockpool_heap *heap, size_t alignment, size_t size);

/**
 * Resizes a block of `heap`, or allocates one if `block` is NULL. A block that moves is aligned to
 * 16. It never frees: a size of 0 leaves a block, and a failure leaves the old one as it was.
 */
void *rockpool_realloc(const struct rockpool_heap *heap, void *block, size_t size);

/**
 * Frees a block of any heap, from any thread. Ignores NULL. It fits as a Ruby object's `dfree`.
 *
 * Stops the process with a message if it sees that `block` is not a live block.
 */
void rockpool_free(void *block);

/**
 * How many bytes of a live block may be used: at least what was asked for. It is 0 for NULL.
 */
size_t rockpool_usable_size(const void *block);

/**
 * Opens the heap that `GC.stat_heap` shows under `name`. If it is open already, it is shared, and
 * has the flags of all who opened it.
 *
 * A name is 1 to 63 ASCII letters, digits and underscores, and starts with a letter. Reserved are
 * `all`, `malloc`, and names that start with `malloc_` or end in `_large` or `_<digits>`.
 *
 * Fails with NULL and EINVAL (the name, or an unknown flag), EMFILE (too many heaps) or ENOMEM.
 */
struct rockpool_heap *rockpool_heap_open(const char *name, unsigned int flags);

/**
 * Frees every block of the heap at once, and leaves it open. No thread may use the heap meanwhile.
 *
 * Answers with 0, or with -1 and EBUSY if the heap is open more than once, as some blocks may then
 * be another's; or EINVAL if it is NULL.
 */
int rockpool_heap_clear(const struct rockpool_heap *heap);

/**
 * Undoes one `rockpool_heap_open`. The last to close a heap frees all its blocks at once, and gives
 * up its name. Ignores NULL. A heap need not be closed before the process ends.
 */
void rockpool_heap_close(const struct rockpool_heap *heap);

/**
 * Reads one figure, by the names that `GC.stat_heap` takes: `rockpool_stat("thumbnails",
 * "live_bytes")`, or `rockpool_stat("malloc_64", "heap_eden_pages")`. Ruby's object heaps are not
 * among them.
 *
 * Fails with SIZE_MAX and ENOENT (no such heap or pool) or EINVAL (no such key for it, or NULL).
 */
size_t rockpool_stat(const char *heap, const char *key);

#ifdef __cplusplus
} // extern "C"
#endif // __cplusplus

#endif /* ROCKPOOL_H */
