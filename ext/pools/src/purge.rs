//! Gives memory back: the slots in caches, the empty units inside pages, and the warm runs.
//!
//! Each step holds [`PURGING`], which no allocation needs and a fork waits for, so a child never
//! inherits half a step.

use crate::field::Field;
use crate::lock::Lock;
use crate::page::{self, runs_in, units_below, UnitMask};
use crate::pool::{self, place};
use crate::sync::{AtomicU64, Ordering};
use crate::thread::{self, THREADS};
use crate::window::{self, Unit, UNIT};
use crate::{checks, large, lock, os, paging, runs, space};

pub static PURGING: Lock = Lock::new(());
static RETURNED_FROM_PAGES: AtomicU64 = AtomicU64::new(0);

/// A step can hold up a page fault on the same page table, so the purger rests between steps.
const REST_NANOSECONDS: u64 = 50_000;
const UNITS_BETWEEN_RESTS: u64 = 512;

pub fn returned_bytes() -> u64 {
    (RETURNED_FROM_PAGES.get() + space::RETURNED_UNITS.get()) * UNIT as u64
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// What has not been needed since the round before.
    Unneeded,
    Everything,
}

struct Round {
    reach: Reach,
    units: u64,
    rested_at: u64,
    has_leftovers: bool,
}

/// One round of the purging thread. Answers whether there is something left for the next.
pub fn unneeded() -> bool {
    Round::run(Reach::Unneeded).has_leftovers
}

/// Gives back all empty memory now, and answers with the bytes.
pub fn trim() -> u64 {
    Round::run(Reach::Everything).units * UNIT as u64
}

impl Round {
    fn run(reach: Reach) -> Self {
        let mut round = Self {
            reach,
            units: 0,
            rested_at: 0,
            has_leftovers: false,
        };
        if lock::is_forking() {
            return round;
        }
        let unneeded = space::RUNS.lock().unneeded_units();
        round.drain_caches();
        round.visit_chunks();
        if reach == Reach::Everything {
            // The pages that were just released freed their records.
            round.visit_chunks();
        }
        round.purge_runs(if reach == Reach::Everything {
            runs::warm_units()
        } else {
            unneeded
        });
        while step(space::unmap_one).is_some() {}
        space::RUNS.lock().restart_watch();
        round.has_leftovers |= space::each_chunk().any(|(_, chunk)| chunk.wants_visit.get());
        round
    }

    fn count(&mut self, units: u32) {
        self.units += u64::from(units);
        if self.reach == Reach::Unneeded && self.units - self.rested_at >= UNITS_BETWEEN_RESTS {
            self.rested_at = self.units;
            os::sleep(REST_NANOSECONDS);
        }
    }

    fn drain_caches(&mut self) {
        let _step = PURGING.lock();
        let caches = || {
            thread::ALL
                .iter()
                .flat_map(|thread| thread.caches().map(move |cache| (thread, cache)))
        };
        if let Some(own) = thread::current() {
            own.drain();
        }
        let stocked = caches()
            .filter(|(_, cache)| cache.has_stacks())
            .map(|(_, cache)| cache.gate().close())
            .count();
        let is_fenced = stocked > 0 && os::fence_all_threads();
        for (thread, cache) in caches().filter(|(_, cache)| cache.gate().is_closed()) {
            if is_fenced && cache.gate().is_vacant() {
                let _registry = THREADS.lock();
                // SAFETY: the owner is shut out, and other drainers need the lock.
                unsafe { cache.drain() };
                thread.pace.calm_down();
            } else {
                self.has_leftovers |= is_fenced;
            }
            cache.reopen();
        }
    }

    fn visit_chunks(&mut self) {
        for (index, chunk) in space::each_chunk() {
            if chunk.wants_visit.swap(false, Ordering::Acquire) {
                for (start, _) in
                    window::starts_in(index).filter(|(_, entry)| entry.as_page().is_some())
                {
                    let units = step(|| self.purge_page(start));
                    self.count(units.unwrap_or(0));
                }
            }
            if chunk.wants_survey.swap(false, Ordering::Acquire) {
                let unfinished =
                    window::starts_in(index).filter(|&(start, entry)| large::survey(start, entry));
                if unfinished.count() > 0 {
                    chunk.wants_survey.set(true);
                }
            }
        }
    }

    fn purge_page(&self, start: Unit) -> Option<u32> {
        let (page, pin) = page::pin(start)
            .filter(|(page, _)| page.wants_visit.get() || self.reach == Reach::Everything)?;
        let locked = pool::lock(page.pool);
        if page.place.get() == place::HELD {
            return None;
        }
        checks::expect_sound(|| locked.verify(page), page.run().address());
        let is_empty = page.free_slots.get() == page.capacity;
        let empty = if is_empty {
            units_below(page.run().units)
        } else {
            whole_os_pages(page.empty_units(), start) & page.resident.get()
        };
        let due = if self.reach == Reach::Everything {
            empty
        } else {
            whole_os_pages(empty & page.unused.get(), start)
        };
        if is_empty && (self.reach == Reach::Everything || page.unused.get() == empty) {
            locked.retire(page);
            drop((locked, pin));
            paging::release(page);
            return None;
        }
        let due = if is_empty { 0 } else { due };
        page.unused.set(empty & !due);
        page.wants_visit.set(page.unused.get() != 0);
        if page.wants_visit.get() {
            window::chunk_of(start).request_visit();
        } else if due == 0 {
            locked.watch(page);
        }
        if due == 0 {
            return None;
        }
        locked.hold(page);
        drop((locked, pin));

        // SAFETY: no slot that overlaps these units is out, and none leaves a held page.
        let returned = runs_in(due, start).filter(|&run| unsafe { space::clear(run) });
        let returned = returned.fold(0, |mask, run| {
            mask | units_below(run.units) << (run.start - start)
        });

        let locked = pool::lock(page.pool);
        let resident = page.resident.get();
        locked.set_resident(page, resident, resident & !returned);
        locked.pool.tally.returned_units.add(returned.count_ones());
        RETURNED_FROM_PAGES.fetch_add(returned.count_ones().into(), Ordering::Relaxed);
        // Slots may have come back meanwhile.
        let is_emptied = locked.file_after_use(page);
        drop(locked);
        if is_emptied {
            paging::release(page);
        }
        Some(returned.count_ones())
    }

    fn purge_runs(&mut self, mut units: u32) {
        while units > 0 && runs::warm_units() > 0 {
            // A kernel that refuses, as for locked memory, is not asked again until there is news.
            let Some(returned) = step(|| space::purge_one(units)) else {
                return;
            };
            units = units.saturating_sub(returned);
            self.count(returned);
        }
        self.has_leftovers |= runs::warm_units() > 0;
    }
}

fn step<T>(action: impl FnOnce() -> T) -> T {
    let _step = PURGING.lock();
    action()
}

/// The units of the mask that make up whole OS pages.
fn whole_os_pages(mask: UnitMask, start: Unit) -> UnitMask {
    let whole = runs_in(mask, start)
        .map(|run| run.trimmed_to(space::grain()))
        .filter(|run| run.units > 0);
    whole.fold(0, |mask, run| {
        mask | units_below(run.units) << (run.start - start)
    })
}
