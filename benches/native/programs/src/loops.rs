//! Tight loops. Each runs for a set time, and reports wall-clock nanoseconds for one allocation
//! with its free.

use crate::block::{mixed_size, Block};
use crate::{threads, Figures, Result};
use fastrand::Rng;
use std::time::{Duration, Instant};

const BATCH_BLOCKS: usize = 1000;
const BATCH_BYTES: usize = 16 << 20;

/// `number` is a size, an alignment or a count of threads, as the kind needs.
pub fn run(kind: &str, number: usize, time: Duration) -> Result<Figures> {
    if number == 0 {
        return Err("the number must be positive".into());
    }
    let nanoseconds = match kind {
        "pair" => repeat(time, || {
            (0..BATCH_BLOCKS)
                .map(|_| drop(Block::new(number)))
                .fold(0, |done, ()| done + 1)
        }),
        "batch" => repeat(time, batches(number, || Block::new(number))),
        "calloc" => repeat(time, batches(number, || Block::zeroed(number))),
        "aligned" => repeat(time, batches(number, || Block::aligned(number, number))),
        "mixed" => repeat(time, churn(number, 1)),
        "append" => repeat(time, || grow(number, |size| size + 16)),
        "grow" => repeat(time, || grow(number, |size| size + size / 2)),
        "threads" => threads::apart(number, time),
        "ring" => threads::ring(number, time),
        "producers" => threads::producers(number, time),
        _ => return Err(format!("no loop of the kind {kind:?}").into()),
    };
    Ok(vec![("ns", nanoseconds)])
}

/// Repeats a step that answers with its number of operations, after one run to warm up.
pub fn repeat(time: Duration, mut step: impl FnMut() -> usize) -> f64 {
    step();
    let (start, mut operations) = (Instant::now(), 0);
    while operations == 0 || start.elapsed() < time {
        operations += step();
    }
    start.elapsed().as_nanos() as f64 / operations as f64
}

/// Replaces random members of a set of that many blocks of 8 to 4,096 bytes.
pub fn churn(blocks: usize, seed: u64) -> impl FnMut() -> usize {
    let mut random = Rng::with_seed(seed);
    let mut held: Vec<_> = (0..blocks)
        .map(|_| Block::new(mixed_size(&mut random, 12)))
        .collect();
    move || {
        for _ in 0..BATCH_BLOCKS {
            held[random.usize(..blocks)] = Block::new(mixed_size(&mut random, 12));
        }
        BATCH_BLOCKS
    }
}

/// Allocates many blocks, then frees them in the same order.
fn batches(size: usize, allocate: impl Fn() -> Block) -> impl FnMut() -> usize {
    let count = (BATCH_BYTES / size).clamp(1, BATCH_BLOCKS);
    let mut held = Vec::with_capacity(count);
    move || {
        held.extend((0..count).map(|_| allocate()));
        held.clear();
        count
    }
}

/// Grows two buffers in turn, so that neither always has free space behind it.
fn grow(limit: usize, next: impl Fn(usize) -> usize) -> usize {
    let (mut size, mut resizes) = (16, 0);
    let mut buffers = [Block::new(size), Block::new(size)];
    while size < limit || resizes == 0 {
        let larger = next(size).min(limit);
        buffers = buffers.map(|buffer| buffer.resize(size, larger));
        (size, resizes) = (larger, resizes + 2);
    }
    resizes
}
