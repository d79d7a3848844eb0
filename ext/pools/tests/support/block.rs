//! A block that knows what it should hold. It calls the pools as the malloc family does.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use rockpool_pools::{self as pools, HeapId, MALLOC_HEAP, MIN_ALIGN};

const WORD: usize = size_of::<u64>();
const UNIT_WORDS: usize = 4096 / WORD;

/// Past this, only the last word of each 4 KiB is marked: memory is lost a whole page at a time.
const DENSE_WORDS: usize = 5 * UNIT_WORDS;

pub struct Block {
    pub address: usize,
    /// All that may be used, which is at least what was asked for.
    pub size: usize,
    pub heap: HeapId,
    seed: u64,
}

impl Block {
    pub fn allocate(heap: HeapId, size: usize, align: usize) -> Option<Self> {
        let quick = match align {
            ..=MIN_ALIGN => pools::try_allocate(heap, size),
            _ => pools::try_allocate_aligned(heap, size, align),
        };
        let start = quick.or_else(|| pools::allocate(heap, size, align))?;
        Some(Self::adopt(start, heap, size, align).marked())
    }

    pub fn allocate_zeroed(heap: HeapId, size: usize, align: usize) -> Option<Self> {
        let quick = (align <= MIN_ALIGN).then(|| pools::try_allocate_zeroed(heap, size));
        let start = quick
            .flatten()
            .or_else(|| pools::allocate_zeroed(heap, size, align))?;
        let block = Self::adopt(start, heap, size, align);
        let is_zeros = |piece: &[u8]| piece == &[0; 4096][..piece.len()];
        assert!(
            block.bytes()[..size].chunks(4096).all(is_zeros),
            "{size} zeroed bytes at {start:?} hold old data"
        );
        Some(block.marked())
    }

    /// Answers whether there was memory. Either way the contents must be kept.
    pub fn resize(&mut self, size: usize) -> bool {
        self.check();
        // SAFETY: the block is live, and its old address is forgotten below.
        let resized = unsafe { pools::resize(self.start(), size) }.expect("the block is ours");
        let Some(start) = resized else {
            assert!(size > self.size, "shrinking failed");
            self.check();
            return false;
        };
        let mut new = Self::adopt(start, self.heap, size, MIN_ALIGN);
        new.seed = self.seed;
        new.check_first(self.size.min(size));
        *self = new.marked();
        true
    }

    pub fn free(self) {
        self.check();
        let start = self.start();
        // SAFETY: the block is live, and is consumed.
        unsafe {
            let is_freed = match self.heap {
                MALLOC_HEAP => pools::try_free(start.as_ptr()),
                _ => pools::try_free_in_any_heap(start.as_ptr()),
            };
            if !is_freed {
                pools::free(start).expect("the block is ours");
            }
        }
    }

    pub fn check(&self) {
        assert_eq!(pools::usable_size(self.start().as_ptr()), Some(self.size));
        self.check_first(self.size);
    }

    pub fn start(&self) -> NonNull<u8> {
        NonNull::new(self.address as *mut u8).expect("a block is not null")
    }

    fn adopt(start: NonNull<u8>, heap: HeapId, size: usize, align: usize) -> Self {
        let address = start.as_ptr() as usize;
        let usable = pools::usable_size(start.as_ptr()).expect("a new block has a size");
        assert!(usable >= size, "{usable} bytes given for {size}");
        assert_eq!(address % align.max(MIN_ALIGN), 0, "aligning to {align}");
        assert!(pools::owns(address) && pools::owns(address + usable - 1));
        Self {
            address,
            size: usable,
            heap,
            seed: 0,
        }
    }

    fn marked(mut self) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        self.seed = MADE.fetch_add(1, Ordering::Relaxed);
        self.each_mark(self.size / WORD, |index| {
            // SAFETY: the word is inside the block.
            unsafe { self.word(index).write(self.mark(index)) }
        });
        self
    }

    fn check_first(&self, bytes: usize) {
        let (whole, rest) = (bytes / WORD, bytes % WORD);
        self.each_mark(whole, |index| {
            // SAFETY: the word is inside the block.
            let found = unsafe { self.word(index).read() };
            assert!(
                found == self.mark(index),
                "word {index} of the {} bytes at {:#x} became {found:#x}",
                self.size,
                self.address
            );
        });
        if whole < DENSE_WORDS {
            assert_eq!(
                self.bytes()[whole * WORD..bytes],
                self.mark(whole).to_ne_bytes()[..rest]
            );
        }
    }

    fn each_mark(&self, words: usize, mut visit: impl FnMut(usize)) {
        (0..words.min(DENSE_WORDS)).for_each(&mut visit);
        (DENSE_WORDS + UNIT_WORDS - 1..words)
            .step_by(UNIT_WORDS)
            .for_each(visit);
    }

    fn mark(&self, index: usize) -> u64 {
        self.seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ index as u64
    }

    fn word(&self, index: usize) -> *mut u64 {
        (self.address + index * WORD) as *mut u64
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the block is live and this long.
        unsafe { std::slice::from_raw_parts(self.start().as_ptr(), self.size) }
    }
}
