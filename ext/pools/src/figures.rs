//! The figures that the allocator reports. All are `repr(C)`: they cross from one library to another.

/// A heap's number. A closed heap's number is given to a later heap.
pub type HeapId = u32;

/// The heap that serves malloc.
pub const MALLOC_HEAP: HeapId = 0;

/// Which part of a heap to read.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// One pool, by its index in the list of slot sizes.
    Pool(u32),
    /// The blocks too big for any pool. Each counts as one page with one slot.
    Large,
    /// All of the above, added up.
    Sum,
}

macro_rules! keys {
    ($($key:ident $name:literal,)*) => {
        /// One figure of a pool, in `GC.stat`'s words.
        #[repr(C)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key { $(#[doc = $name] $key,)* }

        impl Key {
            /// Every key, in the order shown to users.
            pub const ALL: [Key; [$($name,)*].len()] = [$(Key::$key,)*];

            /// The name that users ask for.
            pub const fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

keys! {
    SlotSize "slot_size",
    PageSize "page_size",
    AllocatablePages "heap_allocatable_pages",
    EdenPages "heap_eden_pages",
    EdenSlots "heap_eden_slots",
    TombPages "heap_tomb_pages",
    TombSlots "heap_tomb_slots",
    LiveSlots "heap_live_slots",
    FreeSlots "heap_free_slots",
    TotalAllocatedPages "total_allocated_pages",
    TotalFreedPages "total_freed_pages",
    TotalAllocatedObjects "total_allocated_objects",
    TotalFreedObjects "total_freed_objects",
    LiveBytes "live_bytes",
    ResidentBytes "resident_bytes",
    TotalAllocatedBytes "total_allocated_bytes",
    TotalReturnedBytes "total_returned_bytes",
}

/// The figures of one [`Part`] of a heap.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats([u64; Key::ALL.len()]);

impl Stats {
    const ABSENT: u64 = u64::MAX;

    /// No figure at all.
    pub const UNKNOWN: Self = Self([Self::ABSENT; Key::ALL.len()]);

    pub(crate) fn from_fn(figure: impl Fn(Key) -> Option<u64>) -> Self {
        Self(Key::ALL.map(|key| figure(key).unwrap_or(Self::ABSENT)))
    }

    /// What is absent from either stays absent.
    pub(crate) fn add(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(sum, value)| *sum = sum.saturating_add(value));
    }

    /// The figure, or `None` where it has no meaning, as `slot_size` has none for a sum.
    pub fn get(&self, key: Key) -> Option<u64> {
        Some(self.0[key as usize]).filter(|&value| value != Self::ABSENT)
    }
}

/// What one thread has asked of all heaps since it started. Neither figure ever falls.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadTotals {
    /// Bytes as asked for, before rounding. A resize adds only its growth.
    pub bytes: u64,
    /// Allocations, and resizes that changed a block's slot or length.
    pub count: u64,
}

/// Figures of the allocator as a whole, over all heaps.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Address space taken from the OS.
    pub mapped_bytes: u64,
    /// Resident memory of the pages and large blocks in use, whether their slots are live or free.
    pub in_use_bytes: u64,
    /// Empty memory that has not yet gone back to the OS.
    pub unreturned_bytes: u64,
    /// The allocator's own records: page map, slot states and thread caches.
    pub record_bytes: u64,
    /// Free slots that wait in thread caches; a part of `in_use_bytes`.
    pub cached_bytes: u64,
    /// Bytes given back to the OS so far.
    pub total_returned_bytes: u64,
    /// Times that a thread had to wait for one of the allocator's locks.
    pub lock_waits: u64,
    /// Times that the purging thread woke up.
    pub purger_wakeups: u64,
}

/// A census sorts pages by live slots into this many equal steps; the last includes full pages.
pub const FULLNESS_STEPS: usize = 10;

/// What a census found in one pool, or among the large blocks, over all heaps.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolCensus {
    pub pages: u64,
    /// Pages shared with the parent process, whose holes are not filled.
    pub sealed_pages: u64,
    pub live_slots: u64,
    pub free_slots: u64,
    pub live_bytes: u64,
    pub resident_bytes: u64,
    pub pages_by_fullness: [u64; FULLNESS_STEPS],
}

/// One stretch of the address space in a census.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stretch {
    pub address: u64,
    pub live_bytes: u32,
    pub resident_bytes: u32,
}

/// The length of a [`Stretch`].
pub const STRETCH_BYTES: usize = 64 << 10;

/// A census is claimed and walked in chunks of this much address space.
pub const CHUNK_BYTES: usize = 4 << 20;

/// What a census found in one chunk.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ChunkCensus {
    /// In address order.
    pub stretches: [Stretch; CHUNK_BYTES / STRETCH_BYTES],
    /// The first broken invariant, as static C text, or null; filled only when asked to verify.
    pub fault: *const core::ffi::c_char,
    /// Where the fault is.
    pub fault_address: u64,
}

impl ChunkCensus {
    /// Nothing found, anywhere.
    pub const EMPTY: Self = Self {
        stretches: [Stretch {
            address: 0,
            live_bytes: 0,
            resident_bytes: 0,
        }; CHUNK_BYTES / STRETCH_BYTES],
        fault: core::ptr::null(),
        fault_address: 0,
    };
}

/// What a profiler gives the allocator. The first two run on the allocating thread with no lock
/// held; what they allocate is neither sampled nor counted for the thread.
#[repr(C)]
pub struct Sampler {
    /// Bytes until this thread's next sample, where each allocation counts as its size plus one.
    pub next_interval: extern "C" fn() -> usize,
    /// `slot_size` is 0 for a large block. Answers whether to be told when the block is freed.
    /// A resize that changes a block's slot or length is a free and an allocation of the full size.
    pub allocated:
        extern "C" fn(address: usize, size: usize, heap: HeapId, slot_size: usize) -> bool,
    /// Runs on any thread before the address can be used again. It must not allocate.
    pub freed: extern "C" fn(address: usize),
}
