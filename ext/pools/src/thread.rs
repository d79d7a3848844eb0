//! What the allocator keeps for each thread. A record outlives its thread and passes to a later
//! one, counters and all, so that reading them needs no lock.

use core::cell::Cell;
use core::ffi::c_void;
use core::marker::PhantomData;
use core::ptr;

use crate::cache::{Cache, Entered};
use crate::chain::{Chain, Chained};
use crate::figures::{HeapId, Sampler, ThreadTotals, MALLOC_HEAP};
use crate::heap::HEAP_LIMIT;
use crate::lock::Lock;
use crate::meter::{Meter, MAX_ALLOWANCE};
use crate::os::ExitHook;
use crate::pace::Pace;
use crate::sync::{AtomicPtr, Ordering};
use crate::{purger, records, sampling, shards, tls};

/// Below this, the thread's word counts its frees. libc frees a little after the exit hooks have
/// run, and a record made then would never be handed on.
const FREES_BEFORE_RECORD: usize = 64;

/// The thread's word once it has exited, or while it is getting a record.
const NO_RECORD: usize = FREES_BEFORE_RECORD;

/// The fast path is left after this many bytes, to see how brisk the thread is.
const BYTES_BETWEEN_BEATS: usize = 512 << 10;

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

/// Has the calling thread take up a new sampler at once.
pub fn draw_interval() {
    current().inspect(|thread| _ = thread.wind_meter(0, |_| ()));
}

/// Runs `work` so that what it allocates is neither sampled nor counted for the calling thread.
pub fn unmetered(work: impl FnOnce()) {
    match for_allocating() {
        Some(thread) => thread.unmetered(work),
        None => work(),
    }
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
        Some((thread, hook)) if hook.arm(ptr::from_ref(thread).cast()) => {
            ptr::from_ref(thread) as usize
        }
        Some((thread, _)) => {
            THREADS.lock().take_back(thread);
            0
        }
        None => 0,
    };
    tls::set(word);
    current().inspect(|thread| _ = thread.wind_meter(0, |_| ()))
}

extern "C" fn leave(record: *mut c_void) {
    // SAFETY: the hook was armed with this thread's record.
    let thread = unsafe { &*record.cast::<Thread>() };
    go_without();
    let mut registry = THREADS.lock();
    // SAFETY: the owner is here, and other drainers need the lock.
    thread.caches().for_each(|cache| unsafe { cache.drain() });
    registry.take_back(thread);
    purger::notice_work();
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
        thread.meter.restart(ThreadTotals::default(), 0);
        thread.is_sample_due.set(false);
        thread.is_in_sampler.set(false);
        thread.pace.calm_down();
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
            thread.pace.calm_down();
            if current().is_none_or(|own| !ptr::eq(own.0, thread)) {
                self.take_back(thread);
            }
        }
    }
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

    /// Counts an allocation. If it is a sample, `offer` is to show it to the sampler.
    #[inline]
    pub fn count_allocation(self, size: usize, offer: impl FnOnce(&Sampler)) {
        if self.meter.count(size) {
            let beyond = size.saturating_sub(self.meter.left());
            let allocations = self.wind_meter(beyond, offer);
            self.count_operations(allocations);
        }
    }

    /// Answers with the number of allocations since it was last wound. Where no sample was due, one
    /// may still fall in the bytes of the last allocation that lay `beyond` the allowance.
    fn wind_meter(self, beyond: usize, offer: impl FnOnce(&Sampler)) -> u64 {
        let allocations = self.meter.grant(BYTES_BETWEEN_BEATS);
        let is_sample = self.is_sample_due.take();
        if let Some(sampler) = sampling::sampler().filter(|_| !self.is_in_sampler.get()) {
            let interval = self.unmetered(|| {
                if is_sample || (sampler.next_interval)() < beyond {
                    offer(sampler);
                }
                (sampler.next_interval)()
            });
            self.meter.grant(interval);
            // Intervals have no memory, so a longer one can be cut short and drawn again.
            self.is_sample_due.set(interval <= MAX_ALLOWANCE);
        }
        allocations
    }

    fn unmetered<T>(self, work: impl FnOnce() -> T) -> T {
        let before = (
            self.meter.clone(),
            self.is_sample_due.take(),
            self.is_in_sampler.replace(true),
        );
        let result = work();
        self.meter.restore(&before.0);
        self.is_sample_due.set(before.1);
        self.is_in_sampler.set(before.2);
        result
    }

    #[inline]
    pub fn count_operations(self, operations: u64) {
        if let Some(shard) = self.pace.count(operations) {
            self.move_to(shard);
        }
    }

    #[cold]
    fn move_to(self, shard: u8) {
        let registry = THREADS.lock();
        shards::start_using(shard);
        drop(registry);
        self.pace.set_shard(shard);
        self.drain();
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
