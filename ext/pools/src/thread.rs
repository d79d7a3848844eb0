//! What the allocator keeps for each thread. A record outlives its thread and passes to a later
//! one, counters and all, so that reading them needs no lock.

use core::cell::Cell;
use core::ffi::c_void;
use core::marker::PhantomData;
use core::ptr;

use crate::cache::{Allowance, Cache, Entered};
use crate::chain::{Chain, Chained};
use crate::field::Field;
use crate::figures::{HeapId, ThreadTotals, MALLOC_HEAP};
use crate::heap::HEAP_LIMIT;
use crate::lock::Lock;
use crate::meter::Meter;
use crate::os::{self, ExitHook};
use crate::sync::{AtomicBool, AtomicPtr, AtomicU8, Ordering};
use crate::{purger, records, shards, tls};

/// Below this, the thread's word counts its frees. libc frees a little after the exit hooks have
/// run, and a record made then would never be handed on.
const FREES_BEFORE_RECORD: usize = 64;

/// The thread's word once it has exited, or while it is getting a record.
const NO_RECORD: usize = FREES_BEFORE_RECORD;

/// The fast path is left after this many bytes, to see how brisk the thread is.
const BYTES_BETWEEN_BEATS: usize = 512 << 10;
const OPERATIONS_BETWEEN_CHECKS: u64 = 2048;
const BRISK_NANOSECONDS_EACH: u64 = 400;

/// One meeting with another thread is a change of turns; this many in a row is running in parallel.
const MEETINGS_TO_MOVE: u8 = 3;

type NamedCaches = [AtomicPtr<Cache>; HEAP_LIMIT];

#[repr(C, align(64))]
pub struct Thread {
    pub meter: Meter,
    cache: Cache,
    named_caches: AtomicPtr<NamedCaches>,
    shard: AtomicU8,
    is_brisk: AtomicBool,
    meetings: Cell<u8>,
    flushed: Cell<u64>,
    /// Operations and time at the last check.
    checked: Cell<(u64, u64)>,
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

pub struct Registry {
    spare: Option<&'static Thread>,
    exit_hook: Option<ExitHook>,
    owned: usize,
}

/// Also held by whoever drains a cache from outside its gate.
pub static THREADS: Lock<Registry> = Lock::new(Registry {
    spare: None,
    exit_hook: None,
    owned: 0,
});
pub static ALL: Chain<Thread> = Chain::new();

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

/// What the calling thread has asked for so far.
pub fn totals() -> ThreadTotals {
    current()
        .map(|thread| thread.meter.totals())
        .unwrap_or_default()
}

/// Keeps the calling thread from ever getting a record.
pub fn go_without() {
    tls::set(NO_RECORD);
}

#[cold]
fn adopt() -> Option<Current> {
    if tls::get() == NO_RECORD {
        return None;
    }
    tls::set(NO_RECORD);
    let adopted = THREADS.lock().lend();
    let word = match adopted {
        Some((thread, hook)) if hook.arm() => ptr::from_ref(thread) as usize,
        Some((thread, _)) => {
            THREADS.lock().take_back(thread);
            0
        }
        None => 0,
    };
    tls::set(word);
    current()
}

extern "C" fn leave(_: *mut c_void) {
    if let Some(Current(thread, _)) = current() {
        tls::set(NO_RECORD);
        let mut registry = THREADS.lock();
        // SAFETY: the owner is here, and other drainers need the lock.
        thread.caches().for_each(|cache| unsafe { cache.drain() });
        registry.take_back(thread);
        purger::notice_work();
    }
}

impl Registry {
    fn lend(&mut self) -> Option<(&'static Thread, ExitHook)> {
        self.exit_hook = self.exit_hook.or_else(|| ExitHook::new(leave));
        let hook = self.exit_hook?;
        let thread = self.spare.or_else(|| {
            // SAFETY: a record is integers and nullable pointers only.
            let thread: &Thread = unsafe { records::allocate_forever() }?;
            thread.cache.join(MALLOC_HEAP);
            ALL.push(thread);
            Some(thread)
        })?;
        self.spare = thread.next_spare.take();
        self.owned += 1;
        Some((thread, hook))
    }

    fn take_back(&mut self, thread: &'static Thread) {
        thread.meter.reset();
        thread.calm_down();
        thread.flushed.take();
        thread.checked.take();
        thread.next_spare.set(self.spare.replace(thread));
        self.owned -= 1;
    }

    /// Whether any thread that has allocated is still running.
    pub fn has_threads(&self) -> bool {
        self.owned > 0
    }

    /// Empties every cache, and frees the records of the threads that the fork left behind.
    pub fn after_fork_in_child(&mut self) {
        (self.spare, self.owned) = (None, ALL.iter().count());
        for thread in ALL.iter() {
            for cache in thread.caches() {
                // SAFETY: there is no other thread.
                unsafe {
                    if cache.gate().is_vacant() {
                        cache.drain()
                    } else {
                        cache.abandon()
                    }
                };
                cache.reopen();
            }
            thread.calm_down();
            if current().is_none_or(|own| !ptr::eq(own.0, thread)) {
                self.take_back(thread);
            }
        }
    }
}

impl Thread {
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

    /// Back to small caches and the shared pools, until the thread shows again that it needs more.
    pub fn calm_down(&self) {
        self.shard.set(0);
        self.is_brisk.set(false);
    }

    pub fn shard(&self) -> u8 {
        self.shard.get()
    }

    pub fn allowance(&self) -> Allowance {
        if self.is_brisk.get() {
            Allowance::BRISK
        } else {
            Allowance::USUAL
        }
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

    #[inline]
    pub fn count_allocation(self, size: usize) {
        if self.meter.count(size) {
            self.meter.grant(BYTES_BETWEEN_BEATS);
            self.check_pace();
        }
    }

    pub fn count_flushed(self, slots: usize) {
        self.flushed.set(self.flushed.get() + slots as u64);
        self.check_pace();
    }

    fn check_pace(self) {
        let (operations_before, time_before) = self.checked.get();
        let operations = self.meter.totals().count + self.flushed.get();
        if operations - operations_before < OPERATIONS_BETWEEN_CHECKS {
            return;
        }
        let now = os::now();
        self.checked.set((operations, now));
        let is_brisk =
            now - time_before < (operations - operations_before) * BRISK_NANOSECONDS_EACH;
        if is_brisk {
            self.is_brisk.set(true);
        }
        let met_another =
            is_brisk && shards::visit(self.shard(), ptr::from_ref(self.0) as usize, now);
        self.meetings.set(if met_another {
            self.meetings.get() + 1
        } else {
            0
        });
        if self.meetings.get() == MEETINGS_TO_MOVE {
            self.meetings.set(0);
            self.move_to(shards::for_this_cpu());
        }
    }

    #[cold]
    fn move_to(self, shard: u8) {
        if shard != self.shard() {
            let registry = THREADS.lock();
            shards::start_using(shard);
            drop(registry);
            self.shard.set(shard);
            self.drain();
        }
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
