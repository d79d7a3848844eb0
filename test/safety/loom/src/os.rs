//! The kernel's part: a futex, and the fence on all threads.

use std::panic::Location;

use loom::sync::{Condvar, Mutex};

use crate::sync::{self, AtomicU32, Ordering};

/// Like the kernel, it compares the word under a lock that a waker takes too.
type Queue = (Mutex<Vec<usize>>, Condvar);

loom::lazy_static! {
    static ref SLEEPERS: Queue = (Mutex::new(Vec::new()), Condvar::new());
}

pub fn start_execution() {
    let _ = &*SLEEPERS;
}

pub fn thread_id() -> usize {
    1
}

pub fn wait(word: &AtomicU32, value: u32) {
    let (address, (sleepers, woken)) = (std::ptr::from_ref(word) as usize, &*SLEEPERS);
    let mut sleepers = sleepers.lock().unwrap();
    if word.load(Ordering::Relaxed) == value {
        sleepers.push(address);
        drop(woken.wait(sleepers));
    }
}

/// It wakes one sleeper, so a wake-up that is not passed on shows as a deadlock.
pub fn wake(word: &AtomicU32) {
    let (address, (sleepers, woken)) = (std::ptr::from_ref(word) as usize, &*SLEEPERS);
    let mut sleepers = sleepers.lock().unwrap();
    match sleepers.iter().position(|&sleeper| sleeper == address) {
        None => {}
        Some(0) => {
            sleepers.remove(0);
            woken.notify_one();
        }
        Some(_) => {
            sleepers.clear();
            woken.notify_all();
        }
    }
}

#[track_caller]
pub fn fence_all_threads() {
    sync::fence(Location::caller());
}
