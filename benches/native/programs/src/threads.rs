//! Loops on many threads. Each answers with wall-clock nanoseconds for one allocation with its
//! free, over all threads together.

use crate::block::{mixed_size, Block};
use crate::loops::churn;
use fastrand::Rng;
use std::sync::mpsc::sync_channel;
use std::sync::{Barrier, OnceLock};
use std::time::{Duration, Instant};

/// Large enough that handing a batch over costs little beside filling it.
const BATCH_BLOCKS: usize = 4096;

/// Each thread frees only its own blocks.
pub fn apart(threads: usize, time: Duration) -> f64 {
    together(time, 0..threads, |thread| {
        let mut step = churn(1000, thread as u64);
        move || Some(step())
    })
}

/// Each thread fills batches for the next, and frees those of the one before.
pub fn ring(threads: usize, time: Duration) -> f64 {
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..threads).map(|_| sync_channel(2)).unzip();
    senders.rotate_left(1);
    together(
        time,
        senders.into_iter().zip(receivers),
        |(next, previous)| {
            let (mut random, mut batch) = (Rng::with_seed(1), Vec::new());
            move || {
                fill(&mut batch, &mut random);
                next.send(std::mem::take(&mut batch)).ok()?;
                batch = previous.recv().ok()?;
                batch.clear();
                Some(BATCH_BLOCKS)
            }
        },
    )
}

/// That many threads only allocate, and one more only frees.
pub fn producers(threads: usize, time: Duration) -> f64 {
    let (sender, receiver) = sync_channel::<Vec<Block>>(2);
    let consumer = std::thread::spawn(move || receiver.into_iter().for_each(drop));
    let nanoseconds = together(time, vec![sender; threads].into_iter(), |sender| {
        let mut random = Rng::with_seed(1);
        move || {
            let mut batch = Vec::new();
            fill(&mut batch, &mut random);
            sender.send(batch).ok().map(|()| BATCH_BLOCKS)
        }
    });
    consumer.join().unwrap();
    nanoseconds
}

fn fill(batch: &mut Vec<Block>, random: &mut Rng) {
    batch.extend((0..BATCH_BLOCKS).map(|_| Block::new(mixed_size(random, 9))));
}

/// Gives each input a thread, which prepares a step and repeats it until it answers `None` or time
/// is up. Only steps that end in the timed stretch count; a warm-up of the same length comes first.
fn together<Input: Send, Step: FnMut() -> Option<usize>>(
    time: Duration,
    inputs: impl ExactSizeIterator<Item = Input>,
    prepare: impl Fn(Input) -> Step + Sync,
) -> f64 {
    let (ready, start) = (Barrier::new(inputs.len()), OnceLock::new());
    let work = |input| {
        let (mut step, mut operations) = (prepare(input), 0);
        ready.wait();
        let start = *start.get_or_init(|| Instant::now() + time);
        while let Some(done) = step() {
            match Instant::now().checked_duration_since(start) {
                Some(elapsed) if elapsed > time => break,
                Some(_) => operations += done,
                None => {}
            }
        }
        operations
    };
    let operations: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = inputs.map(|input| scope.spawn(|| work(input))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert!(
        operations > 0,
        "no step ended in time: give the loop longer"
    );
    time.as_nanos() as f64 / operations as f64
}
