//! What happens when a thread's meter runs out: a sample, perhaps, and a look at its pace.

use super::{current, for_allocating, Current, THREADS};
use crate::figures::{Sampler, ThreadTotals};
use crate::meter::MAX_ALLOWANCE;
use crate::{sampling, shards};

/// The fast path is left after this many bytes, to see how brisk the thread is.
const BYTES_BETWEEN_BEATS: usize = 512 << 10;

/// What the calling thread has asked for so far.
pub fn totals() -> ThreadTotals {
    current()
        .map(|thread| thread.meter.totals())
        .unwrap_or_default()
}

/// Has the calling thread take up a new sampler at once.
pub fn draw_interval() {
    current().inspect(|thread| _ = thread.wind_meter(0, |_| ()));
}

/// Runs `work` so that what it allocates is neither sampled nor counted for the calling thread.
pub fn unmetered(work: impl FnOnce()) {
    match for_allocating() {
        Some(thread) => thread.unmetered(work),
        None => work(),
    }
}

impl Current {
    /// Counts an allocation. If it is a sample, `offer` is to show it to the sampler.
    #[inline]
    pub fn count_allocation(self, size: usize, offer: impl FnOnce(&Sampler)) {
        if self.meter.count(size) {
            let beyond = size.saturating_sub(self.meter.left());
            let allocations = self.wind_meter(beyond, offer);
            self.count_operations(allocations);
        }
    }

    /// Answers with the number of allocations since it was last wound. Where no sample was due, one
    /// may still fall in the bytes of the last allocation that lay `beyond` the allowance.
    pub(super) fn wind_meter(self, beyond: usize, offer: impl FnOnce(&Sampler)) -> u64 {
        let allocations = self.meter.grant(BYTES_BETWEEN_BEATS);
        let is_sample = self.is_sample_due.take();
        if let Some(sampler) = sampling::sampler().filter(|_| !self.is_in_sampler.get()) {
            let interval = self.unmetered(|| {
                if is_sample || (sampler.next_interval)() < beyond {
                    offer(sampler);
                }
                (sampler.next_interval)()
            });
            self.meter.grant(interval);
            // Intervals have no memory, so a longer one can be cut short and drawn again.
            self.is_sample_due.set(interval <= MAX_ALLOWANCE);
        }
        allocations
    }

    fn unmetered<T>(self, work: impl FnOnce() -> T) -> T {
        let before = (
            self.meter.clone(),
            self.is_sample_due.take(),
            self.is_in_sampler.replace(true),
        );
        let result = work();
        self.meter.restore(&before.0);
        self.is_sample_due.set(before.1);
        self.is_in_sampler.set(before.2);
        result
    }

    #[inline]
    pub fn count_operations(self, operations: u64) {
        if let Some(shard) = self.pace.count(operations) {
            self.move_to(shard);
        }
    }

    #[cold]
    fn move_to(self, shard: u8) {
        let registry = THREADS.lock();
        shards::start_using(shard);
        drop(registry);
        self.pace.set_shard(shard);
        self.drain();
    }
}
