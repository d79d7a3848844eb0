//! Shares the chunks of a census among as many workers as repay their start.
//!
//! The caller starts alone and times its first chunks. Only if what is left would keep more
//! threads busy for much longer than they take to start does it call for help. Workers claim
//! batches of chunks from one counter, and share nothing else until they are done.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use crate::pools::{self, ChunkCensus, PoolCensus, Stretch, CHUNK_BYTES, STRETCH_BYTES};

const BATCH_CHUNKS: usize = 8;
/// Starting and joining a thread takes about a fifth of this.
const WORK_PER_WORKER: Duration = Duration::from_micros(500);
/// How long the caller walks before it trusts its pace.
const PROBE: Duration = Duration::from_micros(50);
const HELPER_STACK_BYTES: usize = 256 << 10;

/// What is walked.
pub trait Heap: Sync {
    fn pool_count(&self) -> usize;
    fn chunk_count(&self) -> usize;
    fn chunk(&self, index: usize, pools: &mut [PoolCensus]) -> Option<ChunkCensus>;
}

pub struct Pools {
    pub verify: bool,
}

impl Heap for Pools {
    fn pool_count(&self) -> usize {
        pools::slot_sizes().len() + 1
    }

    fn chunk_count(&self) -> usize {
        pools::chunk_count()
    }

    fn chunk(&self, index: usize, pools: &mut [PoolCensus]) -> Option<ChunkCensus> {
        pools::census_chunk(index, self.verify, pools)
    }
}

pub struct Found {
    pub pools: Vec<PoolCensus>,
    /// Those that hold anything, in batches.
    pub stretches: Vec<Vec<Stretch>>,
    /// The broken invariant with the lowest address.
    pub fault: Option<(u64, String)>,
}

pub struct Outcome {
    pub found: Found,
    pub workers: usize,
    pub phases: [(&'static str, Duration); 4],
}

struct Walk<'a, H> {
    heap: &'a H,
    chunks: usize,
    next: AtomicUsize,
}

pub fn run(heap: &impl Heap, max_workers: usize) -> Outcome {
    let mut lap = Instant::now();
    let mut phase = |name| (name, std::mem::replace(&mut lap, Instant::now()).elapsed());
    let walk = Walk {
        heap,
        chunks: heap.chunk_count(),
        next: AtomicUsize::new(0),
    };
    let mut found = Found::new(heap);

    let wanted = walk.probe(&mut found, max_workers);
    let probe = phase("probe");
    thread::scope(|scope| {
        let helpers = walk.start_helpers(scope, wanted - 1);
        let workers = 1 + helpers.len();
        let start = phase("start");
        while walk.batch(&mut found) {}
        let finds: Vec<_> = helpers.into_iter().map(ScopedJoinHandle::join).collect();
        let walked = phase("walk");
        for find in finds {
            found.merge(find.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        Outcome {
            found,
            workers,
            phases: [probe, start, walked, phase("merge")],
        }
    })
}

impl<H: Heap> Walk<'_, H> {
    /// Walks alone for as long as the rest does not repay a helper; answers with the workers to use.
    fn probe(&self, found: &mut Found, max_workers: usize) -> usize {
        // The first batch pays for cold caches, and says little about the others.
        self.batch(found);
        let start = Instant::now();
        while max_workers > 1 && self.batch(found) {
            let (done, spent) = (self.next.load(Relaxed), start.elapsed());
            let left = spent
                .mul_f64(self.chunks.saturating_sub(done) as f64 / (done - BATCH_CHUNKS) as f64);
            let repaid = left.div_duration_f64(WORK_PER_WORKER) as usize;
            if spent >= PROBE && repaid > 1 {
                return repaid
                    .min(max_workers)
                    .min(thread::available_parallelism().map_or(1, usize::from));
            }
        }
        1
    }

    /// A thread that cannot be started only leaves more for the others.
    fn start_helpers<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        count: usize,
    ) -> Vec<ScopedJoinHandle<'scope, Found>> {
        let help = || {
            let mut found = Found::new(self.heap);
            while self.batch(&mut found) {}
            found
        };
        let builder = || {
            thread::Builder::new()
                .name("rockpool-census".into())
                .stack_size(HELPER_STACK_BYTES)
        };
        let start = |_| without_signals(|| builder().spawn_scoped(scope, help).ok());
        (0..count).map_while(start).collect()
    }

    /// Claims and walks one batch; false if none was left.
    fn batch(&self, found: &mut Found) -> bool {
        let first = self.next.fetch_add(BATCH_CHUNKS, Relaxed);
        let chunks = first..self.chunks.min(first + BATCH_CHUNKS);
        if chunks.is_empty() {
            return false;
        }
        let mut stretches = Vec::with_capacity(chunks.len() * (CHUNK_BYTES / STRETCH_BYTES));
        for index in chunks {
            let Some(chunk) = self.heap.chunk(index, &mut found.pools) else {
                continue;
            };
            stretches.extend(
                chunk
                    .stretches
                    .iter()
                    .filter(|part| part.live_bytes | part.resident_bytes != 0),
            );
            if !chunk.fault.is_null() {
                // SAFETY: a fault that is not null is static C text.
                let fault = unsafe { CStr::from_ptr(chunk.fault) };
                found.note(Some((
                    chunk.fault_address,
                    fault.to_string_lossy().into_owned(),
                )));
            }
        }
        found.stretches.push(stretches);
        true
    }
}

impl Found {
    fn new(heap: &impl Heap) -> Self {
        Self {
            pools: vec![PoolCensus::default(); heap.pool_count()],
            stretches: Vec::new(),
            fault: None,
        }
    }

    fn note(&mut self, fault: Option<(u64, String)>) {
        self.fault = self.fault.take().into_iter().chain(fault).min();
    }

    fn merge(&mut self, other: Found) {
        for (sum, pool) in self.pools.iter_mut().zip(other.pools) {
            sum.pages += pool.pages;
            sum.sealed_pages += pool.sealed_pages;
            sum.live_slots += pool.live_slots;
            sum.free_slots += pool.free_slots;
            sum.live_bytes += pool.live_bytes;
            sum.resident_bytes += pool.resident_bytes;
            for (step, pages) in sum.pages_by_fullness.iter_mut().zip(pool.pages_by_fullness) {
                *step += pages;
            }
        }
        self.stretches.extend(other.stretches);
        self.note(other.fault);
    }
}

/// Threads started in `start` inherit a full mask, and so never take a signal meant for Ruby.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are plain bits that outlive the calls, and the mask is put back.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let started = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        started
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chunk `i` holds `i + 1` live bytes, and every hundredth is broken.
    struct Made {
        chunks: usize,
        pause: Duration,
    }

    impl Heap for Made {
        fn pool_count(&self) -> usize {
            1
        }

        fn chunk_count(&self) -> usize {
            self.chunks
        }

        fn chunk(&self, index: usize, pools: &mut [PoolCensus]) -> Option<ChunkCensus> {
            thread::sleep(self.pause);
            pools[0].pages += 1;
            pools[0].live_bytes += index as u64 + 1;
            let address = (index * CHUNK_BYTES) as u64;
            let mut stretches = [Stretch::default(); CHUNK_BYTES / STRETCH_BYTES];
            stretches[0] = Stretch {
                address,
                live_bytes: index as u32 + 1,
                resident_bytes: 4096,
            };
            let fault = if index % 100 == 99 {
                c"broken".as_ptr()
            } else {
                std::ptr::null()
            };
            Some(ChunkCensus {
                stretches,
                fault,
                fault_address: address,
            })
        }
    }

    #[test]
    fn every_chunk_is_walked_once_by_any_number_of_workers() {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for allowed in [1, 2, 64] {
            let outcome = run(
                &Made {
                    chunks: 1001,
                    pause: Duration::from_micros(100),
                },
                allowed,
            );
            assert_eq!(outcome.workers, allowed.min(cores));
            assert_eq!(outcome.found.pools[0].pages, 1001);
            assert_eq!(outcome.found.pools[0].live_bytes, 1001 * 1002 / 2);
            assert_eq!(
                outcome.found.fault,
                Some((99 * CHUNK_BYTES as u64, "broken".into()))
            );

            let (_, cells) = crate::census::map::cells(&outcome.found.stretches, 2000);
            assert!(cells.iter().map(|cell| cell.0).eq(1..=1001));
        }
    }

    #[test]
    fn a_small_heap_gets_no_helper() {
        for chunks in [0, 1, 2 * BATCH_CHUNKS] {
            let outcome = run(
                &Made {
                    chunks,
                    pause: Duration::ZERO,
                },
                64,
            );
            assert_eq!(
                (outcome.workers, outcome.found.pools[0].pages),
                (1, chunks as u64)
            );
        }
    }
}
