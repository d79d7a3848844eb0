//! The free runs of address space, found by length in constant time.
//!
//! A run is *warm* if it may be resident, *cold* if it is zeros that cost nothing. Neighbours of
//! one temperature are always merged. The lists are threaded through the page map, so keeping
//! them needs no memory and touches none of the memory that they describe.

use crate::counter::Counter;
use crate::entry::{Entry, Links};
use crate::window::{self, entry, set_entry, Run, Unit, UNIT};

/// One list for each length below 64, then eight for each doubling.
const LISTS: usize = 256;

pub struct Tally {
    pub units: Counter,
    pub runs: Counter,
}

/// Cold, then warm. Written under the lock that guards the one [`Runs`].
pub static TALLIES: [Tally; 2] = [const {
    Tally {
        units: Counter::new(),
        runs: Counter::new(),
    }
}; 2];

pub fn warm_units() -> u32 {
    TALLIES[1].units.get() as u32
}

#[derive(Clone, Copy)]
pub struct Free {
    pub run: Run,
    pub warm: bool,
}

#[derive(Clone, Copy)]
pub struct Taken {
    pub run: Run,
    /// Units at the start that may hold old data. The rest are zeros.
    pub warm_units: u32,
}

struct Lists {
    heads: [Unit; LISTS],
    occupied: [u64; LISTS / 64],
}

pub struct Runs {
    lists: [Lists; 2],
    /// The least that has been warm since it was last reset: so much was never needed.
    least_warm: u32,
}

fn list_for(units: u32) -> usize {
    match units {
        ..64 => units as usize,
        _ => (16 + units.ilog2() * 8 + (units >> (units.ilog2() - 3) & 7)) as usize % LISTS,
    }
}

pub fn starting_at(start: Unit) -> Option<Free> {
    let first = entry(start);
    if !first.starts_free_run() {
        return None;
    }
    let units = first
        .free_units()
        .or_else(|| entry(start + 1).free_units())?;
    Some(Free {
        run: Run { start, units },
        warm: first.is_warm(),
    })
}

/// `end` must be the start of something, so that the unit before it is the last of its run.
pub fn ending_at(end: Unit) -> Option<Free> {
    let last = entry(end - 1);
    let units = last.free_units()?;
    Some(Free {
        run: Run {
            start: end - units,
            units,
        },
        warm: last.is_warm(),
    })
}

/// The end of the free units from `start` on, looking no further than `limit`.
pub fn free_until(start: Unit, limit: Unit) -> Unit {
    let mut end = start;
    while let Some(next) = starting_at(end).filter(|_| end < limit) {
        end = next.run.end();
    }
    end
}

impl Lists {
    fn first_from(&self, list: usize) -> Option<Free> {
        let mut wanted = u64::MAX << (list % 64);
        for word in list / 64..LISTS / 64 {
            if self.occupied[word] & wanted != 0 {
                let bit = (self.occupied[word] & wanted).trailing_zeros() as usize;
                return starting_at(self.heads[word * 64 + bit]);
            }
            wanted = u64::MAX;
        }
        None
    }

    fn fitting(&self, units: u32) -> Option<Free> {
        let list = list_for(units);
        let nearest = self.first_from(list)?;
        if nearest.run.units >= units {
            Some(nearest)
        } else {
            self.first_from(list + 1)
        }
    }

    fn longest(&self) -> Option<Free> {
        let word = self.occupied.iter().rposition(|&word| word != 0)?;
        starting_at(self.heads[word * 64 + self.occupied[word].ilog2() as usize])
    }
}

impl Runs {
    pub const fn new() -> Self {
        Self {
            lists: [const {
                Lists {
                    heads: [0; LISTS],
                    occupied: [0; LISTS / 64],
                }
            }; 2],
            least_warm: 0,
        }
    }

    /// Takes `units` whose address is a multiple of `align` bytes, from warm memory if it can.
    pub fn take(&mut self, units: u32, align: usize) -> Option<Taken> {
        let padded = units + (align.div_ceil(UNIT) - 1) as u32;
        let [cold, warm] = &self.lists;
        let reaches = |free: &Free| {
            free_until(free.run.start, free.run.start + padded) >= free.run.start + padded
        };
        let free = warm
            .fitting(padded)
            .or_else(|| warm.longest().filter(reaches))
            .or_else(|| cold.fitting(padded))?;
        let padding = (free.run.address().wrapping_neg() & (align - 1)) / UNIT;
        if padding > 0 {
            let Taken { run, warm_units } = self.take_from(free.run.start, padding as u32 + units);
            let warm_padding = warm_units.min(padding as u32);
            self.give(
                Run {
                    start: run.start,
                    units: warm_padding,
                },
                true,
            );
            self.give(
                Run::between(run.start + warm_padding, run.start + padding as u32),
                false,
            );
            let run = Run {
                start: run.start + padding as u32,
                units,
            };
            return Some(Taken {
                run,
                warm_units: warm_units - warm_padding,
            });
        }
        Some(self.take_from(free.run.start, units))
    }

    /// Takes `units` from the start of a run on; [`free_until`] has shown them to be free.
    pub fn take_from(&mut self, start: Unit, units: u32) -> Taken {
        let mut taken = Taken {
            run: Run { start, units },
            warm_units: 0,
        };
        let mut at = start;
        while at < taken.run.end() {
            let free = starting_at(at).expect("the units are free");
            let end = free.run.end().min(taken.run.end());
            self.cut(free, Run::between(at, end));
            if free.warm {
                taken.warm_units = end - start;
            }
            at = end;
        }
        taken
    }

    /// Takes `part` out of `free`.
    pub fn cut(&mut self, free: Free, part: Run) {
        self.unlist(free);
        self.list(Run::between(free.run.start, part.start), free.warm);
        self.list(Run::between(part.end(), free.run.end()), free.warm);
        self.least_warm = self.least_warm.min(warm_units());
    }

    /// Adds units whose entries are all zero.
    pub fn give(&mut self, mut run: Run, warm: bool) {
        if run.units == 0 {
            return;
        }
        for neighbour in [ending_at(run.start), starting_at(run.end())]
            .into_iter()
            .flatten()
        {
            if neighbour.warm == warm {
                self.unlist(neighbour);
                run = Run {
                    start: run.start.min(neighbour.run.start),
                    units: run.units + neighbour.run.units,
                };
            }
        }
        self.list(run, warm);
    }

    pub fn longest(&self, warm: bool) -> Option<Free> {
        self.lists[usize::from(warm)].longest()
    }

    pub fn shortest_warm(&self) -> Option<Free> {
        self.lists[1].first_from(0)
    }

    /// How many warm units went unused since the last call.
    pub fn unneeded_units(&self) -> u32 {
        self.least_warm
    }

    pub fn restart_watch(&mut self) {
        self.least_warm = warm_units();
    }

    fn list(&mut self, run: Run, warm: bool) {
        if run.units == 0 {
            return;
        }
        let (lists, list) = (&mut self.lists[usize::from(warm)], list_for(run.units));
        let next = core::mem::replace(&mut lists.heads[list], run.start);
        lists.occupied[list / 64] |= 1 << (list % 64);
        relink(next, |links| links.previous = run.start);
        set_entry(
            run.start,
            Entry::free_first(run.units, warm, Links { previous: 0, next }),
        );
        set_lengths(run, Entry::free_length(run.units, warm));
        TALLIES[usize::from(warm)].units.add(run.units);
        TALLIES[usize::from(warm)].runs.add(1u8);
    }

    fn unlist(&mut self, Free { run, warm }: Free) {
        let Links { previous, next } = entry(run.start).links();
        relink(next, |links| links.previous = previous);
        relink(previous, |links| links.next = next);
        if previous == 0 {
            let (lists, list) = (&mut self.lists[usize::from(warm)], list_for(run.units));
            lists.heads[list] = next;
            lists.occupied[list / 64] &= !(u64::from(next == 0) << (list % 64));
        }
        set_entry(run.start, Entry::NONE);
        set_lengths(run, Entry::NONE);
        TALLIES[usize::from(warm)].units.subtract(run.units);
        TALLIES[usize::from(warm)].runs.subtract(1u8);
    }

    /// Checks the marks and links of the run that starts here, if one does.
    pub fn verify(&self, start: Unit) -> Result<(), &'static core::ffi::CStr> {
        if !entry(start).starts_free_run() {
            return Ok(());
        }
        let Free { run, warm } = starting_at(start).ok_or(c"a free run has no length")?;
        let Links { previous, next } = entry(start).links();
        let reached_from = match previous {
            0 => self.lists[usize::from(warm)].heads[list_for(run.units)],
            _ => entry(previous).links().next,
        };
        if ending_at(run.end()).is_none_or(|seen| seen.run != run || seen.warm != warm) {
            Err(c"the two ends of a free run disagree")
        } else if reached_from != start || (next != 0 && entry(next).links().previous != start) {
            Err(c"a free run is not on its list")
        } else if starting_at(run.end()).is_some_and(|after| after.warm == warm) {
            Err(c"neighbouring free runs are not merged")
        } else if !window::owns(window::address_of(run.end() - 1)) {
            Err(c"a free run is not mapped")
        } else {
            Ok(())
        }
    }
}

#[inline]
fn relink(start: Unit, change: impl FnOnce(&mut Links)) {
    if start != 0 {
        let first = entry(start);
        let mut links = first.links();
        change(&mut links);
        set_entry(start, first.with_links(links));
    }
}

#[inline]
fn set_lengths(run: Run, length: Entry) {
    if run.units > 1 {
        set_entry(run.start + 1, length);
        set_entry(run.end() - 1, length);
    }
}
