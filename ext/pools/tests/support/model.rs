//! Runs steps against the pools and against a list of what should be live. Any steps are valid.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rockpool_pools::{self as pools, HeapId, Key, Part, MALLOC_HEAP, MIN_ALIGN, SIZES};

use super::block::Block;
use super::books::{self, Verdict};
use super::process::{eventually, in_child, on_threads};
use crate::ensure;

const NAMED_HEAPS: usize = 3;
const MOST_LIVE_BYTES: usize = 128 << 20;
const MOST_BYTES_AT_ONCE: usize = 6 << 20;
const MOST_NESTING: usize = 3;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(fuzzing, derive(arbitrary::Arbitrary))]
pub enum Size {
    Tiny(u8),
    Small(u16),
    /// At or beside the edge of a pool.
    Edge(u8, i8),
    Large(u16),
    /// Around the size from which blocks are zeroed and moved by giving them back.
    Huge(i8),
    Impossible(u8),
}

impl Size {
    pub fn bytes(self) -> usize {
        match self {
            Self::Tiny(bytes) => bytes.into(),
            Self::Small(bytes) => usize::from(bytes) % 20_000,
            Self::Edge(pool, beside) => (pools::SLOT_SIZES[usize::from(pool) % SIZES] as usize)
                .saturating_add_signed((beside % 2).into()),
            Self::Large(number) => 16_000 + usize::from(number).pow(3) / 50_000_000,
            Self::Huge(beside) => {
                (33usize << 20).saturating_add_signed(isize::from(beside) * 16_001)
            }
            Self::Impossible(shift) => usize::MAX >> (shift % 23),
        }
    }
}

/// `heap` is a named heap if its remainder by 8 is small, and else malloc's; `block` wraps around.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(fuzzing, derive(arbitrary::Arbitrary))]
pub enum Step {
    Allocate {
        heap: u8,
        size: Size,
        zeroed: bool,
    },
    Align {
        heap: u8,
        size: Size,
        zeroed: bool,
        shift: u8,
    },
    AllocateMany {
        heap: u8,
        size: Size,
        count: u16,
    },
    Resize {
        block: u16,
        size: Size,
    },
    Grow {
        block: u16,
        by: u16,
    },
    Free {
        block: u16,
    },
    /// Frees a stretch of the blocks, leaving one in so many.
    Thin {
        from: u16,
        count: u16,
        leave_one_in: u8,
    },
    Clear {
        heap: u8,
    },
    Close {
        heap: u8,
    },
    Trim,
    Audit,
    /// The next steps run on a thread, which then exits.
    Thread {
        steps: u8,
    },
    /// The next steps run in a child, and then here too.
    Fork {
        steps: u8,
    },
    /// Becomes a child without a fork, so that a fuzzer sees what a child does.
    Seal,
    /// Only in the checking build.
    Fail {
        call: u8,
        pattern: u16,
    },
}

#[derive(Default)]
pub struct Model {
    blocks: Vec<(Block, usize)>,
    /// The end of each block, by its start.
    extents: BTreeMap<usize, usize>,
    live_bytes: usize,
    named: [Option<HeapId>; NAMED_HEAPS],
    nesting: usize,
    has_purger: bool,
}

impl Model {
    pub fn new(has_purger: bool) -> Self {
        Self {
            has_purger,
            ..Self::default()
        }
    }

    pub fn run(&mut self, mut steps: &[Step]) {
        while let [step, rest @ ..] = steps {
            steps = rest;
            let next = |count: u8| rest.split_at(rest.len().min(usize::from(count % 32)));
            match *step {
                Step::Thread { .. } | Step::Fork { .. } if self.nesting == MOST_NESTING => {}
                Step::Thread { steps: count } => {
                    steps = next(count).1;
                    self.on_thread(next(count).0);
                }
                Step::Fork { steps: count } => self.in_child(next(count).0),
                step => self.take(step),
            }
        }
    }

    /// With the OS well again, the next calls must work, and all memory must go back.
    pub fn finish(mut self) {
        #[cfg(feature = "checking")]
        CALLS.iter().for_each(|&call| pools::faults::fail(call, 0));
        for size in [100, 100_000] {
            self.allocate(MALLOC_HEAP, size, MIN_ALIGN, true);
        }
        self.audit();
        self.blocks.drain(..).for_each(|(block, _)| block.free());
        self.settle(|| {
            pools::trim();
            books::nothing_is_left()
        });
        // SAFETY: their blocks are freed.
        (self.named.into_iter().flatten()).for_each(|id| unsafe { pools::close(id) });
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Allocate { heap, size, zeroed } => {
                let heap = self.heap(heap);
                self.allocate(heap, size.bytes(), MIN_ALIGN, zeroed);
            }
            Step::Align {
                heap,
                size,
                zeroed,
                shift,
            } => {
                let heap = self.heap(heap);
                self.allocate(heap, size.bytes(), 1 << (shift % 24), zeroed);
            }
            Step::AllocateMany { heap, size, count } => {
                let (heap, size) = (self.heap(heap), size.bytes());
                for _ in 0..usize::from(count % 2048).min(MOST_BYTES_AT_ONCE / size.max(1)) {
                    self.allocate(heap, size, MIN_ALIGN, false);
                }
            }
            Step::Resize { block, size } => self.resize(block, |_| size.bytes()),
            Step::Grow { block, by } => self.resize(block, |size| size + usize::from(by)),
            Step::Free { block } => self
                .index(block)
                .into_iter()
                .for_each(|at| self.remove(at).free()),
            Step::Thin {
                from,
                count,
                leave_one_in,
            } => {
                let from = self.index(from).unwrap_or(0);
                let is_left =
                    |at: &usize| at.checked_rem(usize::from(leave_one_in % 64)) == Some(0);
                let stretch = from..self.blocks.len().min(from + usize::from(count));
                for at in stretch.rev().filter(|at| !is_left(at)) {
                    self.remove(at).free();
                }
            }
            Step::Clear { heap } => self.empty(heap, false),
            Step::Close { heap } => self.empty(heap, true),
            Step::Trim => _ = pools::trim(),
            Step::Audit => self.audit(),
            Step::Seal if !self.has_purger && self.nesting == 0 => {
                pools::before_fork();
                pools::after_fork_in_child();
            }
            #[cfg(feature = "checking")]
            Step::Fail { call, pattern } => {
                pools::faults::fail(CALLS[usize::from(call) % CALLS.len()], pattern.into())
            }
            _ => {}
        }
    }

    fn on_thread(&mut self, steps: &[Step]) {
        self.nesting += 1;
        let model = Mutex::new(&mut *self);
        on_threads(1, |_| model.lock().unwrap().run(steps));
        self.nesting -= 1;
    }

    fn in_child(&mut self, steps: &[Step]) {
        let outcome = in_child(|| {
            let mut model = std::mem::take(self);
            model.nesting += 1;
            model.run(steps);
            model.finish();
        });
        outcome.unwrap_or_else(|fault| panic!("in a child: {fault}"));
    }

    fn heap(&mut self, choice: u8) -> HeapId {
        let Some(named) = self.named.get_mut(usize::from(choice % 8)) else {
            return MALLOC_HEAP;
        };
        let opened = unless_refused(|| pools::open(&[b'a' + choice % 8]).ok());
        assert!(named.is_none() || *named == opened);
        *named = opened;
        named.unwrap_or(MALLOC_HEAP)
    }

    fn allocate(&mut self, heap: HeapId, size: usize, align: usize, zeroed: bool) {
        let allocate = if zeroed {
            Block::allocate_zeroed
        } else {
            Block::allocate
        };
        if is_impossible(size) {
            assert!(allocate(heap, size, align).is_none());
        } else if self.live_bytes + size <= MOST_LIVE_BYTES {
            let (before, strikes_before) = (pools::thread_totals(), strikes());
            let Some(block) = unless_refused(|| allocate(heap, size, align)) else {
                return;
            };
            let after = pools::thread_totals();
            let counted = (after.count - before.count, after.bytes - before.bytes);
            assert!(
                counted == (1, size as u64) || strikes() > strikes_before,
                "{counted:?}"
            );
            let part = if align > 4096 {
                SIZES
            } else {
                books::part_index(block.size)
            };
            self.insert(block, part);
        }
    }

    fn resize(&mut self, choice: u16, new_size: impl FnOnce(usize) -> usize) {
        let Some(at) = self.index(choice) else { return };
        let (size, mut part) = (new_size(self.blocks[at].0.size), self.blocks[at].1);
        let mut block = self.remove(at);
        let before = (block.address, block.size);
        if is_impossible(size) {
            assert!(!block.resize(size));
        } else if self.live_bytes + size <= MOST_LIVE_BYTES {
            unless_refused(|| block.resize(size).then_some(()));
        }
        if before != (block.address, block.size) {
            part = books::part_index(block.size);
        }
        self.insert(block, part);
    }

    fn empty(&mut self, choice: u8, closes: bool) {
        let choice = usize::from(choice) % NAMED_HEAPS;
        let Some(id) = self.named[choice] else { return };
        for at in (0..self.blocks.len()).rev() {
            if self.blocks[at].0.heap == id {
                self.remove(at).check();
            }
        }
        if closes {
            // SAFETY: the heap and its blocks are forgotten.
            unsafe { pools::close(id) };
            self.named[choice] = None;
            assert_eq!(pools::name_of(id), None);
            assert_eq!(books::figure(id, Part::Sum, Key::TotalAllocatedObjects), 0);
        } else {
            // SAFETY: its blocks are forgotten.
            unsafe { pools::clear(id) };
        }
        assert_eq!(books::figure(id, Part::Sum, Key::ResidentBytes), 0);
    }

    fn index(&self, choice: u16) -> Option<usize> {
        usize::from(choice).checked_rem(self.blocks.len())
    }

    fn insert(&mut self, block: Block, part: usize) {
        let end = block.address + block.size;
        let below = self.extents.range(..end).next_back();
        assert!(
            below.is_none_or(|(_, &its_end)| its_end <= block.address),
            "{:#x}..{end:#x} overlaps {below:x?}",
            block.address
        );
        self.extents.insert(block.address, end);
        self.live_bytes += block.size;
        self.blocks.push((block, part));
    }

    fn remove(&mut self, at: usize) -> Block {
        let (block, _) = self.blocks.swap_remove(at);
        self.extents.remove(&block.address);
        self.live_bytes -= block.size;
        block
    }

    fn audit(&self) {
        self.blocks.iter().for_each(|(block, _)| block.check());
        self.compare_counters()
            .unwrap_or_else(|fault| panic!("{fault}"));
        self.settle(books::balance);
    }

    fn compare_counters(&self) -> Verdict {
        for heap in books::open_heaps() {
            let mut live = [(0, 0); SIZES + 1];
            for (block, part) in self.blocks.iter().filter(|(block, _)| block.heap == heap) {
                live[*part] = (live[*part].0 + 1, live[*part].1 + block.size as u64);
            }
            for (part, expected) in books::parts().zip(live) {
                let figure = |key| books::figure(heap, part, key);
                ensure!((figure(Key::LiveSlots), figure(Key::LiveBytes)), ==, expected, (heap, part));
            }
        }
        Ok(())
    }

    #[track_caller]
    fn settle(&self, check: impl Fn() -> Verdict) {
        if self.has_purger {
            eventually(check);
        } else if let Err(fault) = check() {
            panic!("{fault}");
        }
    }
}

fn is_impossible(size: usize) -> bool {
    size > 1 << 40
}

/// A call may fail only if the OS refused it something.
fn unless_refused<T>(call: impl FnOnce() -> Option<T>) -> Option<T> {
    let before = strikes();
    let answer = call();
    assert!(
        answer.is_some() || strikes() > before,
        "no memory, for no reason"
    );
    answer
}

#[cfg(not(feature = "checking"))]
fn strikes() -> u64 {
    0
}

#[cfg(feature = "checking")]
use pools::faults::{strikes_so_far as strikes, Call};

#[cfg(feature = "checking")]
pub const CALLS: [Call; 9] = [
    Call::Map,
    Call::Unmap,
    Call::Discard,
    Call::Populate,
    Call::Residency,
    Call::Sharing,
    Call::Fence,
    Call::Spawn,
    Call::ExitHook,
];
