//! A heap: a pool for each slot size in each shard, and the books of its large blocks.

use core::ptr::{self, null_mut};

use crate::cache::Cache;
use crate::chain::Chain;
use crate::classes::{Class, CLASSES};
use crate::counter::Counter;
use crate::figures::{HeapId, MALLOC_HEAP};
use crate::pool::Pool;
use crate::shards::{self, SHARDS};
use crate::sync::{AtomicPtr, AtomicU64, Ordering};
use crate::{large, os};

pub const RECORDS_HEAP: HeapId = 1;
pub const FIRST_NAMED_HEAP: HeapId = 2;
pub const HEAP_LIMIT: usize = 1024;

/// Only the parts that are used become resident.
#[repr(C)]
pub struct Heap {
    pub caches: Chain<Cache>,
    /// The sum over its pools.
    pub resident_units: AtomicU64,
    pub large: large::Tally,
    pools: [[Pool; CLASSES]; SHARDS],
}

static BUILT_IN: [Heap; FIRST_NAMED_HEAP as usize] = [const {
    Heap {
        caches: Chain::new(),
        resident_units: AtomicU64::new(0),
        large: large::Tally {
            flow: large::Flow::new(),
            resident_units: Counter::new(),
        },
        pools: [const { [const { Pool::new() }; CLASSES] }; SHARDS],
    }
}; FIRST_NAMED_HEAP as usize];

/// Filled from the start and never emptied, so that readers need no lock.
static NAMED: [AtomicPtr<Heap>; HEAP_LIMIT] = [const { AtomicPtr::new(null_mut()) }; HEAP_LIMIT];

#[inline]
pub fn find(id: HeapId) -> Option<&'static Heap> {
    // SAFETY: a heap is never unmapped.
    BUILT_IN
        .get(id as usize)
        .or_else(|| unsafe { NAMED.get(id as usize)?.load(Ordering::Acquire).as_ref() })
}

#[inline]
pub fn get(id: HeapId) -> &'static Heap {
    find(id).expect("the heap was opened")
}

/// The caller holds the lock on names.
pub fn create(id: HeapId) -> Option<()> {
    if find(id).is_none() {
        // SAFETY: a heap is atomics only, and starts as zeros.
        let heap: &Heap = unsafe { os::map_record() }?;
        NAMED[id as usize].store(ptr::from_ref(heap).cast_mut(), Ordering::Release);
    }
    Some(())
}

pub fn each() -> impl Iterator<Item = &'static Heap> {
    (MALLOC_HEAP..).map_while(find)
}

impl Heap {
    /// The pools of this slot size in the shards that were ever used.
    #[inline]
    pub fn pools_of(&'static self, class: Class) -> impl Iterator<Item = &'static Pool> {
        shards::used().map(move |shard| &self.pools[usize::from(shard)][class.index()])
    }

    pub fn pools(&'static self) -> impl Iterator<Item = &'static Pool> {
        Class::all().flat_map(|class| self.pools_of(class))
    }
}

#[derive(Clone, Copy, Eq)]
#[repr(C, align(4))]
pub struct PoolId {
    heap: u16,
    pub shard: u8,
    pub class: Class,
}

impl PartialEq for PoolId {
    /// Written as one word so that it compiles to one comparison.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let word = |id: &Self| {
            u32::from(id.heap) | u32::from(id.shard) << 16 | (id.class.index() as u32) << 24
        };
        word(self) == word(other)
    }
}

impl PoolId {
    #[inline]
    pub fn new(heap: HeapId, shard: u8, class: Class) -> Self {
        Self {
            heap: heap as u16,
            shard,
            class,
        }
    }

    #[inline]
    pub fn heap_id(self) -> HeapId {
        self.heap.into()
    }

    #[inline]
    pub fn heap(self) -> &'static Heap {
        get(self.heap_id())
    }

    #[inline]
    pub fn pool(self) -> &'static Pool {
        &self.heap().pools[usize::from(self.shard)][self.class.index()]
    }
}
