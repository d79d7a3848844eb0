//! Threads that really run at once, with every block's contents checked. `SCALE` runs them longer.

mod support;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{mpsc, Mutex};
use std::thread;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rockpool_pools::{self as pools, HeapId, Key, Part, MALLOC_HEAP, MIN_ALIGN};

use support::block::Block;
use support::books::{self, figure};
use support::process::{eventually, in_child, on_threads, scale, System};

struct Dice(TestRng);

impl Dice {
    fn new(seed: usize) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed as u8; 32]))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }

    fn size(&mut self) -> usize {
        let limit = match self.below(2000) {
            0 => 3 << 20,
            1..20 => 100_000,
            20..200 => 17_000,
            _ => 300,
        };
        self.below(limit)
    }

    fn block(&mut self, heap: HeapId) -> Block {
        let block = match self.below(16) {
            0 => Block::allocate_zeroed(heap, self.size(), MIN_ALIGN),
            1 => Block::allocate(heap, self.size(), 1 << self.below(15)),
            _ => Block::allocate(heap, self.size(), MIN_ALIGN),
        };
        block.expect("there is memory")
    }
}

fn times(usual: usize) -> usize {
    usual * scale() as usize
}

/// Repeats `background` on some threads for as long as `work` takes.
fn beside(threads: usize, background: impl Fn(usize) + Sync, work: impl Fn() + Sync) {
    let is_done = AtomicBool::new(false);
    on_threads(threads + 1, |number| {
        if number == threads {
            work();
            is_done.store(true, Ordering::Relaxed);
        }
        while !is_done.load(Ordering::Relaxed) {
            background(number);
        }
    });
}

fn meddle(_: usize) {
    pools::trim();
    books::census();
    let stats = pools::stats(MALLOC_HEAP, Part::Sum).unwrap();
    for key in [Key::LiveBytes, Key::ResidentBytes, Key::FreeSlots] {
        assert!(stats.get(key).unwrap() < 1 << 48, "{key:?} wrapped");
    }
    thread::sleep(std::time::Duration::from_micros(500));
}

/// The purger must get there unaided. It spares small caches, so the last thread to free exits.
fn all_memory_goes_back(mut blocks: Vec<Block>) {
    let starts_the_purger = Block::allocate(MALLOC_HEAP, 8 << 20, MIN_ALIGN);
    blocks.extend(starts_the_purger);
    let blocks = Mutex::new(blocks);
    on_threads(1, |_| {
        blocks.lock().unwrap().drain(..).for_each(Block::free)
    });
    eventually(books::nothing_is_left);
}

#[test]
fn threads_swap_resize_and_free_each_others_blocks() {
    System::PURGING.run_on_each_page_size(|| {
        let heaps = [MALLOC_HEAP, MALLOC_HEAP, pools::open(b"shared").unwrap()];
        let shelf: Vec<Mutex<Option<Block>>> = (0..4096).map(|_| Mutex::default()).collect();
        let churn = |number| {
            let mut dice = Dice::new(number);
            for turn in 0..times(40_000) {
                let new = dice.block(heaps[turn % heaps.len()]);
                let mut place = shelf[dice.below(shelf.len())].lock().unwrap();
                match place.as_mut() {
                    Some(old) if turn % 8 == 0 => {
                        assert!(old.resize(dice.size()));
                        new.free();
                    }
                    _ => place.replace(new).into_iter().for_each(Block::free),
                }
            }
        };
        beside(1, meddle, || on_threads(4, churn));

        let blocks: Vec<_> = (shelf
            .into_iter()
            .filter_map(|place| place.into_inner().unwrap()))
        .collect();
        for heap in heaps {
            let own = blocks.iter().filter(|block| block.heap == heap);
            let bytes: usize = own.map(|block| block.size).sum();
            assert_eq!(figure(heap, Part::Sum, Key::LiveBytes), bytes as u64);
        }
        eventually(books::balance);
        all_memory_goes_back(blocks);
    });
}

#[test]
fn many_producers_feed_threads_that_only_free() {
    System::PURGING.run(|| {
        let (producers, batches, batch) = (4, times(400), 100);
        let (sender, receiver) = mpsc::sync_channel::<Vec<Block>>(16);
        let (receiver, taken) = (Mutex::new(receiver), AtomicUsize::new(0));
        let work = |number| {
            if number < producers {
                let mut dice = Dice::new(number);
                for _ in 0..batches {
                    let blocks = (0..batch).map(|_| dice.block(MALLOC_HEAP));
                    sender.send(blocks.collect()).unwrap();
                }
            } else {
                while taken.fetch_add(1, Ordering::Relaxed) < producers * batches {
                    let blocks = receiver.lock().unwrap().recv().unwrap();
                    blocks.into_iter().for_each(Block::free);
                }
            }
        };
        beside(1, meddle, || on_threads(producers + 2, work));

        let freed = figure(MALLOC_HEAP, Part::Sum, Key::TotalFreedObjects);
        assert_eq!(freed, (producers * batches * batch) as u64);
        all_memory_goes_back(Vec::new());
    });
}

#[test]
fn brisk_threads_keep_their_slots_apart() {
    System::PURGING.run(|| {
        let work = |_| {
            for round in 0..times(300) {
                let allocate = |_| Block::allocate(MALLOC_HEAP, 16 << (round % 3), MIN_ALIGN);
                let blocks: Vec<_> = (0..2000).map(allocate).collect();
                blocks.into_iter().for_each(|block| block.unwrap().free());
            }
        };
        beside(1, meddle, || on_threads(3, work));
        all_memory_goes_back(Vec::new());
    });
}

#[test]
fn blocks_outlive_their_threads() {
    System::PURGING.run(|| {
        let left_behind = Mutex::new(Vec::new());
        let work = |number| {
            let mut dice = Dice::new(number);
            let own = (0..100).map(|_| dice.block(MALLOC_HEAP)).collect();
            let earlier = std::mem::replace(&mut *left_behind.lock().unwrap(), own);
            earlier.into_iter().for_each(Block::free);
        };
        beside(1, meddle, || {
            (0..times(100)).for_each(|_| on_threads(4, work))
        });
        all_memory_goes_back(left_behind.into_inner().unwrap());
    });
}

#[test]
fn large_blocks_grow_while_their_neighbours_are_unmapped() {
    System::PURGING.run(|| {
        let work = |number| {
            let mut dice = Dice::new(number);
            for _ in 0..times(2000) {
                let start = pools::allocate(MALLOC_HEAP, 20_000 + dice.below(12 << 20), MIN_ALIGN);
                let small = Block::allocate(MALLOC_HEAP, 20_000, MIN_ALIGN);
                let mut small = small.expect("there is memory");
                // SAFETY: the block is live, and is not used again.
                unsafe { pools::free(start.expect("there is memory")) }.unwrap();
                if dice.below(40) == 0 {
                    assert!(small.resize(20_000 + dice.below(9 << 20)));
                }
                small.free();
                pools::trim();
            }
        };
        beside(1, meddle, || on_threads(3, work));
        all_memory_goes_back(Vec::new());
    });
}

#[test]
fn heaps_are_cleared_and_closed_while_others_are_in_use() {
    System::PURGING.run(|| {
        let work = |number: usize| {
            let mut dice = Dice::new(number);
            for round in 0..times(100) {
                let heap = pools::open(&[b'a' + number as u8]).unwrap();
                let heaps = [heap, heap, MALLOC_HEAP].into_iter().cycle().take(600);
                let blocks: Vec<_> = heaps.map(|heap| dice.block(heap)).collect();
                blocks.iter().for_each(Block::check);
                // SAFETY: only this thread uses the heap, and it forgets the blocks.
                unsafe { [pools::clear, pools::close][round % 2](heap) };
                let others = blocks.into_iter().filter(|block| block.heap != heap);
                others.for_each(Block::free);
            }
        };
        beside(1, meddle, || on_threads(3, work));
        all_memory_goes_back(Vec::new());
    });
}

#[test]
fn a_child_of_busy_threads_has_sound_pools_and_can_empty_their_heap() {
    System::PURGING.run(|| {
        let heap = pools::open(b"busy").unwrap();
        let mut dice = Dice::new(0);
        let inherited: Vec<_> = (0..5000).map(|_| dice.block(MALLOC_HEAP)).collect();
        let make_and_release_pages = |number: usize| {
            let allocate = |_| Block::allocate(heap, 2048 << number, MIN_ALIGN).unwrap();
            (0..100)
                .map(allocate)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(Block::free);
        };
        let child = || {
            // SAFETY: the threads that used the heap are gone.
            unsafe { pools::clear(heap) };
            assert_eq!(figure(heap, Part::Sum, Key::ResidentBytes), 0);
            let mut dice = Dice::new(1);
            let own: Vec<_> = (0..200).map(|_| dice.block(MALLOC_HEAP)).collect();
            pools::trim();
            inherited
                .iter()
                .step_by(7)
                .chain(&own)
                .for_each(Block::check);
            eventually(books::balance);
        };
        beside(2, make_and_release_pages, || {
            (0..times(60)).for_each(|_| in_child(child).unwrap());
        });
    });
}
