//! Lets a walker of the page map read a record that another thread may be about to release.

use super::Page;
use crate::entry::Entry;
use crate::lock::{Guard, Lock};
use crate::window::{self, Unit, CHUNK_UNITS};

#[repr(align(64))]
pub struct PinLock(pub Lock);

/// Spread by chunk, so that the workers of a census seldom meet.
pub static PIN_LOCKS: [PinLock; 16] = [const { PinLock(Lock::new(())) }; 16];

fn pin_lock(start: Unit) -> &'static Lock {
    &PIN_LOCKS[(start / CHUNK_UNITS) as usize % PIN_LOCKS.len()].0
}

/// The page that starts at `start`. It is not withdrawn while the guard lives.
pub fn pin(start: Unit) -> Option<(&'static Page, Guard<'static>)> {
    let guard = pin_lock(start).lock();
    let entry = window::entry(start)
        .as_page()
        .filter(|entry| entry.offset() == 0)?;
    // SAFETY: a page cannot leave the map without this lock.
    Some((unsafe { Page::of(entry) }, guard))
}

impl Page {
    /// Takes the page out of the map; after this nobody has it pinned.
    pub fn withdraw(&self) {
        let _pins = pin_lock(self.start).lock();
        (self.start..self.run().end()).for_each(|unit| window::set_entry(unit, Entry::NONE));
    }
}
