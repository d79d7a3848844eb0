//! What the allocator keeps for each thread. A record outlives its thread and passes to a later
//! one, counters and all, so that reading them needs no lock.

mod metering;
mod registry;

use core::cell::Cell;
use core::marker::PhantomData;
use core::ptr;

pub use self::metering::{draw_interval, totals, unmetered};
use self::registry::adopt;
pub use self::registry::{ALL, THREADS};
use crate::cache::{Cache, Entered};
use crate::chain::{Chain, Chained};
use crate::figures::{HeapId, MALLOC_HEAP};
use crate::heap::HEAP_LIMIT;
use crate::meter::Meter;
use crate::pace::Pace;
use crate::sync::{AtomicPtr, Ordering};
use crate::{records, tls};

/// Below this, the thread's word counts its frees. libc frees a little after the exit hooks have
/// run, and a record made then would never be handed on.
const FREES_BEFORE_RECORD: usize = 64;

/// The thread's word once it has exited, or while it is getting a record.
const NO_RECORD: usize = FREES_BEFORE_RECORD;

type NamedCaches = [AtomicPtr<Cache>; HEAP_LIMIT];

#[repr(C, align(64))]
pub struct Thread {
    pub meter: Meter,
    cache: Cache,
    named_caches: AtomicPtr<NamedCaches>,
    pub pace: Pace,
    /// Whether the meter was wound to the sampler's interval, so that running out means a sample.
    is_sample_due: Cell<bool>,
    is_in_sampler: Cell<bool>,
    next_spare: Cell<Option<&'static Thread>>,
    rest: Chain<Thread>,
}

// SAFETY: the cells are used by the owning thread alone, or under the lock when there is none.
unsafe impl Sync for Thread {}

impl Chained for Thread {
    fn rest(&self) -> &Chain<Self> {
        &self.rest
    }
}

/// The calling thread's own record. It cannot be sent to another thread.
#[derive(Clone, Copy)]
pub struct Current(&'static Thread, PhantomData<*const ()>);

impl core::ops::Deref for Current {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        self.0
    }
}

#[inline(always)]
pub fn current() -> Option<Current> {
    let word = tls::get();
    // SAFETY: any bigger word is a record, and records are never freed.
    let thread = (word > NO_RECORD).then(|| unsafe { &*(word as *const Thread) })?;
    Some(Current(thread, PhantomData))
}

#[inline]
pub fn for_allocating() -> Option<Current> {
    current().or_else(adopt)
}

#[inline]
pub fn for_freeing() -> Option<Current> {
    current().or_else(|| match tls::get() + 1 {
        frees @ ..FREES_BEFORE_RECORD => {
            tls::set(frees);
            None
        }
        _ => adopt(),
    })
}

/// Keeps the calling thread from ever getting a record.
pub fn go_without() {
    tls::set(NO_RECORD);
}

impl Thread {
    #[inline(always)]
    fn named_caches(&self) -> Option<&'static NamedCaches> {
        // SAFETY: the table is never freed.
        unsafe { self.named_caches.load(Ordering::Acquire).as_ref() }
    }

    #[inline(always)]
    fn cache(&'static self, heap: HeapId) -> Option<&'static Cache> {
        if heap == MALLOC_HEAP {
            return Some(&self.cache);
        }
        // SAFETY: a cache is never freed.
        unsafe {
            self.named_caches()?
                .get(heap as usize)?
                .load(Ordering::Acquire)
                .as_ref()
        }
    }

    pub fn caches(&'static self) -> impl Iterator<Item = &'static Cache> {
        let heaps = if self.named_caches().is_some() {
            crate::heap::each().count()
        } else {
            1
        };
        (MALLOC_HEAP..heaps as HeapId).filter_map(|heap| self.cache(heap))
    }
}

impl Current {
    /// The allocator never enters a cache from inside one.
    #[inline(always)]
    pub fn enter(self, heap: HeapId) -> Option<Entered<'static>> {
        // SAFETY: this is the owner.
        unsafe { self.0.cache(heap)?.enter() }
    }

    #[inline(always)]
    pub fn enter_malloc_with(self, pass: u8) -> Option<Entered<'static>> {
        // SAFETY: this is the owner.
        unsafe { self.0.cache.enter_with(pass) }
    }

    #[inline]
    pub fn enter_or_create(self, heap: HeapId) -> Option<Entered<'static>> {
        if self.0.cache(heap).is_none() {
            self.create_cache(heap)?;
        }
        self.enter(heap)
    }

    #[cold]
    fn create_cache(self, heap: HeapId) -> Option<()> {
        let _registry = THREADS.lock();
        // SAFETY: the table is nullable pointers only.
        let table: &NamedCaches = self
            .named_caches()
            .or_else(|| unsafe { records::allocate_forever() })?;
        self.named_caches
            .store(ptr::from_ref(table).cast_mut(), Ordering::Release);
        // SAFETY: a cache is integers and nullable pointers only.
        let cache: &Cache = unsafe { records::allocate_forever() }?;
        cache.join(heap);
        table[heap as usize].store(ptr::from_ref(cache).cast_mut(), Ordering::Release);
        Some(())
    }

    /// Empties this thread's own caches, other than any that the purger is at.
    pub fn drain(self) {
        // A heap that this thread is not using may be being cleared.
        let _registry = THREADS.lock();
        for cache in self.0.caches() {
            // SAFETY: this is the owner.
            unsafe { cache.enter() }
                .into_iter()
                .for_each(|mut entered| entered.drain());
        }
    }
}
