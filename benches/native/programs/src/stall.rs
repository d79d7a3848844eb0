//! How long one thread's allocations take while another's big heap goes back to the OS.

use crate::block::{mixed_size, Block};
use crate::memory::{self, MIB};
use crate::Figures;
use fastrand::Rng;
use hdrhistogram::Histogram;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

const CONTROL: Duration = Duration::from_secs(1);
/// How long the allocator has to return the memory unasked.
const GRACE: Duration = Duration::from_secs(2);
/// Enough blocks that a batch overflows any thread cache and reaches the shared structures.
const BATCH_BLOCKS: usize = 2000;

pub fn run(bytes: usize) -> Figures {
    let mut random = Rng::with_seed(1);
    let (mut heap, mut asked) = (Vec::new(), 0);
    while asked < bytes {
        let size = mixed_size(&mut random, 17);
        heap.push(Block::new(size));
        asked += size;
    }
    timing_allocations(|| sleep(CONTROL / 10));
    let control = timing_allocations(|| sleep(CONTROL));

    let (before, start) = (memory::resident(), Instant::now());
    let mostly_returned = || before - memory::resident() >= 0.9 * bytes as f64;
    let returning = timing_allocations(|| {
        heap.clear();
        let freed = Instant::now();
        while !mostly_returned() && freed.elapsed() < GRACE {
            sleep(Duration::from_millis(20));
        }
        if !mostly_returned() {
            memory::release();
        }
    });
    let microseconds =
        |times: &Histogram<u64>, quantile| times.value_at_quantile(quantile) as f64 / 1e3;
    vec![
        ("control_p9999_us", microseconds(&control, 0.9999)),
        ("control_max_us", microseconds(&control, 1.0)),
        ("p9999_us", microseconds(&returning, 0.9999)),
        ("max_us", microseconds(&returning, 1.0)),
        ("allocations", returning.len() as f64),
        ("seconds", start.elapsed().as_secs_f64()),
        ("returned_mib", (before - memory::resident()) / MIB),
    ]
}

/// The nanoseconds of each allocation that a second thread makes while `work` runs.
fn timing_allocations(work: impl FnOnce()) -> Histogram<u64> {
    let done = AtomicBool::new(false);
    let mut times = Histogram::new_with_max(600_000_000_000, 2).expect("valid bounds");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut random, mut held) = (Rng::with_seed(2), Vec::with_capacity(BATCH_BLOCKS));
            while times.is_empty() || !done.load(Relaxed) {
                for index in 0..BATCH_BLOCKS {
                    let size = mixed_size(&mut random, if index % 100 == 0 { 19 } else { 13 });
                    let start = Instant::now();
                    let block = Block::unwritten(size);
                    times.saturating_record(start.elapsed().as_nanos() as u64);
                    held.push(block);
                }
                held.clear();
            }
        });
        work();
        done.store(true, Relaxed);
    });
    times
}
