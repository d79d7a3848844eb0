//! Reopens sealed pages that are no longer shared, so that a daemon or a refork does not grow.

use core::ptr;

use crate::field::Field;
use crate::pool::{self, Locked};
use crate::{fork, os, paging};

/// While sealed pages stay shared, a pool asks about one of them less and less often, down to once
/// for this many new pages.
const LONGEST_PROBE_INTERVAL: u16 = 16;

/// For a pool that is out of open pages. Answers whether it may have one now.
#[inline]
pub fn reopen_one(locked: Locked) -> bool {
    let pool = locked.pool;
    if pool.sealed.is_empty() {
        pool.sealed.absorb(&pool.probed);
    }
    let Some(page) = pool.sealed.first() else {
        return false;
    };
    if let Some(fewer) = pool.pages_until_probe.get().checked_sub(1) {
        pool.pages_until_probe.set(fewer);
        return false;
    }
    let (id, run) = (page.pool, page.run());
    drop(locked);
    let is_private = match os::shared_bytes(run.address(), run.bytes()) {
        Some(shared) => shared <= run.bytes() / 4,
        None => fork::parent_is_gone(),
    };

    let locked = pool::lock(id);
    let Some(page) = pool.sealed.first().filter(|first| ptr::eq(*first, page)) else {
        return true;
    };
    if is_private {
        locked.hold(page);
        paging::enter_epoch(page);
        locked.file(page, true);
    } else {
        page.unlist();
        pool.probed.push(page);
    }
    let interval = if is_private {
        0
    } else {
        (pool.probe_interval.get() * 2 + 1).min(LONGEST_PROBE_INTERVAL)
    };
    pool.probe_interval.set(interval);
    pool.pages_until_probe.set(interval);
    is_private
}
