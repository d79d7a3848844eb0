//! What the threads do in each check.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::Arc;

use loom::cell::Cell;
use loom::thread::spawn;

use crate::real::lock::Lock;
use crate::world::World;

pub const PROTOCOLS: [(&str, fn()); 6] = [
    ("the lock", the_lock),
    ("purging against allocation", purging_against_allocation),
    ("frees from other threads", frees_from_other_threads),
    ("thread exit", thread_exit),
    ("thread start", thread_start),
    ("reading counters", reading_counters),
];

/// Answers with the number of executions. `LOOM_MAX_PREEMPTIONS` searches deeper.
pub fn explore(protocol: fn()) -> usize {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = model.preemption_bound.or(Some(2));
    let executions = Arc::new(AtomicUsize::new(0));
    let counted = executions.clone();
    model.check(move || {
        counted.fetch_add(1, Ordering::Relaxed);
        crate::sync::start_execution();
        crate::os::start_execution();
        protocol();
    });
    executions.load(Ordering::Relaxed)
}

fn the_lock() {
    let lock: &Lock<Cell<u8>> = Box::leak(Box::new(Lock::new(Cell::new(0))));
    let add = move || {
        let count = lock.lock();
        count.set(count.get() + 1);
    };
    let others = [spawn(add), spawn(add)];
    add();
    others.into_iter().for_each(|other| other.join().unwrap());
    assert_eq!(lock.lock().get(), 3);
}

fn purging_against_allocation() {
    let world = World::new();
    let cache = world.add_cache();
    let first = world.allocate(cache).unwrap();
    let purger = spawn(move || world.purge(cache));
    world.free(cache, first);
    if let Some(second) = world.allocate(cache) {
        world.free(cache, second);
    }
    purger.join().unwrap();
    world.assert_nothing_is_lost();
}

fn frees_from_other_threads() {
    crate::sync::promise_no_heavy_fence();
    let world = World::new();
    let (own, other) = (world.add_cache(), world.add_cache());
    let [kept, sent] = [(); 2].map(|_| world.allocate(own).unwrap());
    let freer = spawn(move || {
        world.free(other, sent);
        world.drain(other);
    });
    if let Some(again) = world.allocate(own) {
        assert_eq!(again.address, sent.address);
        world.free(own, again);
    }
    world.free(own, kept);
    freer.join().unwrap();
    world.assert_nothing_is_lost();
}

/// The record then passes to the next thread, with the purger perhaps still at it.
fn thread_exit() {
    let world = World::new();
    let cache = world.add_cache();
    let block = world.allocate(cache).unwrap();
    let purger = spawn(move || world.purge(cache));
    world.drain(cache);
    let heir = spawn(move || world.free(cache, block));
    [purger, heir]
        .into_iter()
        .for_each(|other| other.join().unwrap());
    world.assert_nothing_is_lost();
}

fn thread_start() {
    let world = World::new();
    let purger = spawn(move || world.purge_all());
    let cache = world.add_cache();
    if let Some(block) = world.allocate(cache) {
        world.free(cache, block);
    }
    purger.join().unwrap();
    world.assert_nothing_is_lost();
}

/// A block that one cache hands out and another takes back never makes the live count negative.
fn reading_counters() {
    crate::sync::promise_no_heavy_fence();
    let world = World::new();
    let (first, second) = (world.add_cache(), world.add_cache());
    let reader = spawn(move || {
        let (frees, allocations) = world.counts();
        assert!(frees <= allocations);
    });
    let block = world.allocate(first).unwrap();
    let freer = spawn(move || world.free(second, block));
    [reader, freer]
        .into_iter()
        .for_each(|other| other.join().unwrap());
    assert_eq!(world.counts(), (1, 1));
}
