//! Gives back the empty OS pages inside a page that is partly in use.
//!
//! Whoever frees enough of a page asks for a visit. A visit notes which units are empty, and the
//! next gives back those that no slot has been taken from meanwhile.

use crate::counter::Counter;
use crate::field::Field;
use crate::page::{self, runs_in, units_below, Page, UnitMask};
use crate::pool::{self, place};
use crate::purge::PURGING;
use crate::window::{self, Run, Unit};
use crate::{checks, paging, space};

/// Written under the purge lock.
pub static RETURNED_UNITS: Counter = Counter::new();

/// Visits the page that starts here, if it asked for it. Answers with the units given back.
pub fn visit(start: Unit, at_once: bool) -> Option<u32> {
    let _step = PURGING.lock();
    let (page, pin) = page::pin(start).filter(|(page, _)| page.wants_visit.get() || at_once)?;
    let locked = pool::lock(page.pool);
    if page.place.get() == place::HELD {
        return None;
    }
    checks::expect_sound(|| locked.verify(page), page.run().address());
    let unused = if at_once {
        UnitMask::MAX
    } else {
        page.unused.get()
    };
    let is_tomb = page.place.get() == place::TOMB;
    if is_tomb && units_below(page.run().units) & !unused == 0 {
        locked.retire(page);
        drop((locked, pin));
        paging::release(page);
        return Some(0);
    }
    let (empty, due) = if is_tomb {
        (units_below(page.run().units), 0)
    } else {
        let empty = whole_os_pages(page.empty_units(), start) & page.resident.get();
        (
            empty,
            widened_to_os_pages(empty & unused, page) & page.resident.get(),
        )
    };
    page.unused.set(empty & !due);
    if due == 0 {
        locked.after_visit(page);
        return Some(0);
    }
    locked.hold(page);
    drop((locked, pin));
    Some(give_back(page, due))
}

fn give_back(page: &'static Page, due: UnitMask) -> u32 {
    let start = page.run().start;
    // SAFETY: no slot that overlaps these units is out, and none leaves a held page.
    let is_cleared = |run: &Run| unsafe { space::clear(*run) };
    let returned = mask_of(
        runs_in(widened_to_os_pages(due, page), start).filter(is_cleared),
        start,
    ) & due;

    let locked = pool::lock(page.pool);
    let resident = page.resident.get();
    locked.set_resident(page, resident, resident & !returned);
    locked.pool.tally.returned_units.add(returned.count_ones());
    RETURNED_UNITS.add(returned.count_ones());
    // Slots may have come back meanwhile. A kernel that refuses is not asked again until more do.
    let emptied = whole_os_pages(page.empty_units(), start) & page.resident.get();
    page.unused.set(if returned == due { emptied } else { 0 });
    let is_emptied = locked.file(page, false);
    if is_emptied {
        drop(locked);
        paging::release(page);
    } else {
        locked.after_visit(page);
    }
    returned.count_ones()
}

fn mask_of(runs: impl Iterator<Item = Run>, start: Unit) -> UnitMask {
    runs.filter(|run| run.units > 0).fold(0, |mask, run| {
        mask | units_below(run.units) << (run.start - start)
    })
}

/// The units of the mask that make up whole OS pages.
fn whole_os_pages(mask: UnitMask, start: Unit) -> UnitMask {
    mask_of(
        runs_in(mask, start).map(|run| run.trimmed_to(space::grain())),
        start,
    )
}

/// The OS pages that the units are in; those must lie inside the page.
fn widened_to_os_pages(mask: UnitMask, page: &Page) -> UnitMask {
    let (start, grain) = (page.run().start, space::grain());
    let widen =
        |run: Run| Run::between(run.start / grain * grain, run.end().next_multiple_of(grain));
    mask_of(runs_in(mask, start).map(widen), start)
}

/// Asks for another visit to the page's chunk.
pub fn request_visit(page: &Page) {
    page.wants_visit.set(true);
    window::chunk_of(page.run().start).request_visit();
}
