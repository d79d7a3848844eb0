//! What an operation costs, and what the allocator's records take, in a heap of a given size.

use crate::block::{mixed_size, Block};
use crate::loops::repeat;
use crate::{memory, Figures};
use fastrand::Rng;
use std::time::Duration;

const SIZE_BITS: u32 = 12;
/// The mean of `mixed_size` with those bits.
const MEAN_BYTES: usize = 681;
const BATCH_BLOCKS: usize = 10_000;
const TIME: Duration = Duration::from_millis(300);

pub fn run(bytes: usize) -> Figures {
    let mut random = Rng::with_seed(1);
    let heap = memory::table::<Option<Block>>((bytes / MEAN_BYTES).max(1));
    let (before, mut usable) = (memory::resident(), 0);
    for place in heap.iter_mut() {
        usable += place
            .insert(Block::new(mixed_size(&mut random, SIZE_BITS)))
            .usable_size();
    }
    let resident = memory::resident() - before;

    // Holes in every page give a search for free space the whole heap to get lost in.
    heap.iter_mut()
        .filter(|_| random.u8(..10) == 0)
        .for_each(|place| *place = None);
    let mut held = Vec::with_capacity(BATCH_BLOCKS);
    let batch = repeat(TIME, || {
        held.extend((0..BATCH_BLOCKS).map(|_| Block::new(mixed_size(&mut random, SIZE_BITS))));
        held.clear();
        BATCH_BLOCKS
    });
    let scattered = repeat(TIME, || {
        for _ in 0..BATCH_BLOCKS {
            heap[random.usize(..heap.len())] = Some(Block::new(mixed_size(&mut random, SIZE_BITS)));
        }
        BATCH_BLOCKS
    });
    vec![
        ("batch_ns", batch),
        ("scattered_ns", scattered),
        (
            "records_percent",
            100.0 * (resident - usable as f64) / resident,
        ),
    ]
}
