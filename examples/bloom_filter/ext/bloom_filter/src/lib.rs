//! A Bloom filter whose bits are in the heap "bloom_filter".

mod heap;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::OnceLock;

use magnus::{function, method, prelude::*, DataTypeFunctions, Error, RString, Ruby, TypedData};

use heap::{Heap, Words};

const BITS_PER_STRING: usize = 10;
const PROBES: u64 = 7;

static HEAP: OnceLock<Heap> = OnceLock::new();

#[derive(TypedData)]
#[magnus(class = "BloomFilter", free_immediately, size)]
struct BloomFilter {
    words: Words,
    hasher: RandomState,
}

impl DataTypeFunctions for BloomFilter {
    fn size(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.words)
    }
}

impl BloomFilter {
    fn new(ruby: &Ruby, capacity: usize) -> Result<Self, Error> {
        let count = capacity.saturating_mul(BITS_PER_STRING) / 64 + 1;
        let words = HEAP.get().and_then(|heap| heap.zeroed_words(count));
        let no_memory = || Error::new(ruby.exception_no_mem_error(), "failed to allocate memory");
        Ok(Self {
            words: words.ok_or_else(no_memory)?,
            hasher: RandomState::new(),
        })
    }

    /// Each word that stands for the string, and its bit there.
    fn bits(&self, string: RString) -> impl Iterator<Item = (&AtomicU64, u64)> {
        // SAFETY: Ruby is not called while the bytes are borrowed.
        let hash = self.hasher.hash_one(unsafe { string.as_slice() });
        (0..PROBES).map(move |probe| {
            let bit = hash.wrapping_add(probe.wrapping_mul(hash.rotate_left(32)));
            (
                &self.words[(bit / 64) as usize % self.words.len()],
                1 << (bit % 64),
            )
        })
    }

    fn add(&self, string: RString) {
        self.bits(string)
            .for_each(|(word, bit)| _ = word.fetch_or(bit, Relaxed));
    }

    fn includes(&self, string: RString) -> bool {
        self.bits(string)
            .all(|(word, bit)| word.load(Relaxed) & bit != 0)
    }
}

#[magnus::init]
fn init(ruby: &Ruby) -> Result<(), Error> {
    let heap = Heap::open(ruby, c"bloom_filter")?;
    HEAP.get_or_init(|| heap);
    let class = ruby.define_class("BloomFilter", ruby.class_object())?;
    class.define_singleton_method("new", function!(BloomFilter::new, 1))?;
    class.define_method("add", method!(BloomFilter::add, 1))?;
    class.define_method("include?", method!(BloomFilter::includes, 1))
}
