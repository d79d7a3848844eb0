//! One slot at a time, straight from and to its pool: for whoever has no cache to use.

use crate::field::Field;
use crate::heap::PoolId;
use crate::page::{Slot, FREE, LIVE};
use crate::sync::Ordering;
use crate::{checks, pool};

pub fn allocate(id: PoolId) -> Option<usize> {
    let mut out = [Slot::NONE];
    if pool::take(id, &mut out) == 0 {
        return None;
    }
    let [slot] = out;
    id.pool().tally.allocations.fetch_add(1, Ordering::Release);
    checks::expect_poison(slot);
    slot.state().set(LIVE);
    Some(slot.address)
}

pub fn free(slot: Slot) {
    slot.state().set(FREE);
    checks::poison_slot(slot);
    slot.page()
        .pool
        .pool()
        .tally
        .frees
        .fetch_add(1, Ordering::Release);
    pool::give(&[slot]);
}
