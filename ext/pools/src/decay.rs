//! Decides what the purging thread gives back, and when it next wakes.
//!
//! The decay time is ten ticks. What no allocation has needed for all ten goes back. So does what
//! went unused for one tick, but only at a rate whose page faults cannot cost much: a collector's
//! cycle that needs more than that keeps its memory.

use crate::draining::{self, Which};
use crate::field::Field;
use crate::purge::{self, Purge};
use crate::{runs, space};

pub const TICKS: usize = 10;

/// 3 MiB a tick.
const EARLY_UNITS: u32 = 768;

/// Caches and holes yield less than runs for the same work, so they are seen to less often.
const TICKS_BETWEEN_WALKS: usize = 5;
const EARLY_VISITS: u64 = 2048;

/// With less than this to gain, it is not worth waking for every tick.
const UNITS_WORTH_TICKING: u64 = 64;

/// A millisecond or two.
const SURVEY_CALLS: u32 = 1024;

#[derive(Default)]
pub struct Decay {
    /// For each of the last ticks, the warm units that it did not need and that are still here.
    unneeded: [u32; TICKS],
    tick: usize,
    next_visited: u32,
    next_surveyed: u32,
}

pub struct Outlook {
    pub ticks_to_sleep: usize,
    /// Known only after each tenth tick, which looks at everything.
    pub is_finished: bool,
}

impl Decay {
    pub fn advance(&mut self, ticks: usize) -> Outlook {
        let latest = space::RUNS.lock().unneeded_units();
        self.unneeded[self.tick..][..ticks].fill(latest);
        self.tick = (self.tick + ticks) % TICKS;
        let is_thorough = self.tick == 0;

        let overdue = self.unneeded.into_iter().min().unwrap_or(0);
        let due = overdue.max(latest.min(EARLY_UNITS));
        let mut purge = Purge::default();
        let was_taken = purge.runs(due);
        self.unneeded = self.unneeded.map(|units| units.saturating_sub(due));

        let mut has_caches_left = false;
        if self.tick % TICKS_BETWEEN_WALKS == 0 {
            has_caches_left = draining::drain(if is_thorough {
                Which::Roomy
            } else {
                Which::RoomyAndCalm
            });
            let goes_on = |purge: &Purge| is_thorough || purge.visits < EARLY_VISITS;
            self.next_visited = purge.holes(self.next_visited, goes_on);
            self.next_surveyed = purge::survey(self.next_surveyed, SURVEY_CALLS);
        }
        space::RUNS.lock().restart_watch();
        if is_thorough {
            purge::unmap();
        }

        // A kernel that refuses is not asked again until there is news.
        let warm = if was_taken { runs::warm_units() } else { 0 };
        let is_eventful = u64::from(warm) + purge.units + purge.visits >= UNITS_WORTH_TICKING;
        let has_leftovers = || {
            has_caches_left
                || warm > 0
                || space::each_chunk().any(|(_, chunk)| chunk.wants_visit.get())
        };
        Outlook {
            ticks_to_sleep: if is_eventful { 1 } else { TICKS - self.tick },
            is_finished: is_thorough && !has_leftovers(),
        }
    }
}
