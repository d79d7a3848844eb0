//! Named heaps: opening, emptying and closing them.

use crate::classes::Class;
use crate::field::Field;
use crate::figures::{HeapId, Key, Part};
use crate::heap::{self, FIRST_NAMED_HEAP, HEAP_LIMIT};
use crate::lock::Lock;
use crate::sync::{AtomicU64, Ordering};
use crate::{large, page, paging, pool, purge, purger, sampling, space, stats, thread, window};

pub const MAX_NAME_BYTES: usize = 63;
pub const MAX_NAMED_HEAPS: usize = HEAP_LIMIT - FIRST_NAMED_HEAP as usize;

/// A heap's name, padded with zeros; all zeros if the heap is closed.
pub type Name = [u8; MAX_NAME_BYTES + 1];

const CLOSED: Name = [0; MAX_NAME_BYTES + 1];

pub static NAMES: Lock<[Name; MAX_NAMED_HEAPS]> = Lock::new([CLOSED; MAX_NAMED_HEAPS]);
static VERSION: AtomicU64 = AtomicU64::new(0);

#[derive(Debug, PartialEq, Eq)]
pub enum OpenError {
    /// Empty, too long, or with a zero byte.
    BadName,
    TooManyHeaps,
    NoMemory,
}

/// A number that changes whenever a heap is opened or closed.
pub fn heaps_version() -> u64 {
    VERSION.get()
}

/// Opens the heap of this name, which is made if it is not open already.
pub fn open(text: &[u8]) -> Result<HeapId, OpenError> {
    if text.is_empty() || text.len() > MAX_NAME_BYTES || text.contains(&0) {
        return Err(OpenError::BadName);
    }
    let mut name = CLOSED;
    name[..text.len()].copy_from_slice(text);
    let mut names = NAMES.lock();
    let made = heap::each().count() - FIRST_NAMED_HEAP as usize;
    let find = |wanted: &Name| names.iter().take(made + 1).position(|name| name == wanted);
    let index = find(&name)
        .or_else(|| find(&CLOSED))
        .ok_or(OpenError::TooManyHeaps)?;
    let id = FIRST_NAMED_HEAP + index as HeapId;
    heap::create(id).ok_or(OpenError::NoMemory)?;
    if core::mem::replace(&mut names[index], name) == CLOSED {
        VERSION.fetch_add(1, Ordering::Relaxed);
    }
    Ok(id)
}

/// No named heap has this number or a higher one.
pub fn heap_id_limit() -> HeapId {
    heap::each().count() as HeapId
}

/// `None` unless `id` is an open named heap.
pub fn name_of(id: HeapId) -> Option<Name> {
    NAMES
        .lock()
        .get(id.checked_sub(FIRST_NAMED_HEAP)? as usize)
        .copied()
        .filter(|name| *name != CLOSED)
}

/// Frees every block of a named heap at once, at the cost of its pages rather than its blocks.
///
/// # Safety
/// No thread may use the heap meanwhile, or any of its blocks from now on.
pub unsafe fn clear(id: HeapId) {
    assert!(id >= FIRST_NAMED_HEAP);
    let (heap, step) = (heap::get(id), purge::PURGING.lock());
    let freed = stats::stat(id, Part::Sum, Key::ResidentBytes).unwrap_or(0);
    let registry = thread::THREADS.lock();
    // SAFETY: no owner is using this heap, and other drainers need the lock.
    heap.caches
        .iter()
        .for_each(|cache| unsafe { cache.drain() });
    drop(registry);
    for (index, _) in space::each_chunk().filter(|(_, chunk)| chunk.may_hold(id)) {
        for (start, entry) in window::starts_in(index) {
            if let Some(block) = entry.as_large().filter(|block| block.heap == id) {
                if block.is_sampled {
                    sampling::report_freed(window::address_of(start));
                }
                large::free(start);
            } else if let Some((page, pin)) =
                page::pin(start).filter(|(page, _)| page.pool.heap_id() == id)
            {
                drop(pin);
                if page.had_samples.get() {
                    let samples = page
                        .slots()
                        .filter(|slot| slot.state().get() == page::SAMPLED);
                    samples.for_each(|slot| sampling::report_freed(slot.address));
                }
                // Only a thread that a fork left behind can be holding a page, off the books.
                if page.place.get() != pool::place::HELD {
                    pool::lock(page.pool).retire(page);
                }
                paging::release(page);
            }
        }
    }
    for class in Class::plain() {
        let (allocations, frees) = stats::objects(heap, class);
        if allocations != frees {
            heap::PoolId::new(id, 0, class)
                .pool()
                .tally
                .frees
                .fetch_add(allocations - frees, Ordering::Release);
        }
    }
    drop(step);
    purger::after_freeing(freed as usize);
}

/// Clears a named heap and gives up its name and number.
///
/// # Safety
/// As for [`clear`]; nor may `id` be used again until `open` answers with it.
pub unsafe fn close(id: HeapId) {
    // SAFETY: the caller's promise.
    unsafe { clear(id) };
    let mut names = NAMES.lock();
    let _step = purge::PURGING.lock();
    let _registry = thread::THREADS.lock();
    let heap = heap::get(id);
    // SAFETY: no owner is using this heap, and other drainers need the lock.
    heap.caches
        .iter()
        .for_each(|cache| unsafe { cache.reset_counters() });
    heap.pools().for_each(|pool| pool.tally.reset());
    heap.large.flow.reset();
    names[(id - FIRST_NAMED_HEAP) as usize] = CLOSED;
    VERSION.fetch_add(1, Ordering::Relaxed);
}
