//! Makes a page out of a free run and a record, and takes one apart again.

use crate::entry::{pass_for, NO_PASS};
use crate::field::Field;
use crate::figures::MALLOC_HEAP;
use crate::heap::{PoolId, RECORDS_HEAP};
use crate::page::{self, units_below, Page, RECORD_ALIGN};
use crate::pool::place;
use crate::runs::Taken;
use crate::window::{self, UNIT};
use crate::{checks, fork, os, records, space};

/// A pool with this many pages will use all of its next one, so faults can be saved in bulk.
const PAGES_TO_POPULATE: u64 = 16;

/// Makes an empty page, held by the caller.
pub fn create(id: PoolId) -> Option<&'static Page> {
    let shape = id.class.shape();
    let Taken {
        run,
        mut warm_units,
    } = space::take(shape.units.into(), UNIT)?.1;
    // Pages of records hold their own, or the first could never be made.
    let record = match id.heap_id() {
        RECORDS_HEAP => Some(run.address()),
        _ => records::allocate(Page::record_bytes(shape), RECORD_ALIGN),
    };
    let Some(record) = record else {
        space::RUNS.lock().give(run, warm_units > 0);
        return None;
    };
    let tally = &id.pool().tally;
    let is_busy = tally
        .pages_made
        .get()
        .saturating_sub(tally.pages_released.get())
        >= PAGES_TO_POPULATE;
    if warm_units < run.units && is_busy && os::populate(run.address(), run.bytes()) {
        warm_units = run.units;
    }
    checks::poison(run.address(), warm_units as usize * UNIT);
    // SAFETY: the record was just allocated, or is the start of the run that was just taken.
    let page = unsafe { Page::create(record, run.start, id) };
    page.place.set(place::HELD);
    page.resident.set(units_below(warm_units));
    if id.heap_id() == RECORDS_HEAP {
        page.resident.set(
            page.resident.get() | units_below((shape.slot_size as usize).div_ceil(UNIT) as u32),
        );
    }
    window::chunk_of(run.start).note_heap(id.heap_id());
    enter_epoch(page);
    Some(page)
}

/// Makes a page one of this process's own, whose slots the fast paths may cache.
pub fn enter_epoch(page: &Page) {
    page.epoch.set(fork::epoch());
    page.publish(if page.pool.heap_id() == MALLOC_HEAP {
        pass_for(fork::epoch())
    } else {
        NO_PASS
    });
}

/// Frees a retired page's memory and record.
pub fn release(page: &'static Page) {
    let (run, resident, record) = (page.run(), page.resident.get(), page.record());
    page.withdraw();
    if record != run.address() {
        // SAFETY: the page is in no list and no map, so nothing leads to its record.
        unsafe { records::free(record) };
    }
    let mut runs = space::RUNS.lock();
    for (mask, warm) in [
        (resident, true),
        (units_below(run.units) & !resident, false),
    ] {
        page::runs_in(mask, run.start).for_each(|part| runs.give(part, warm));
    }
}
