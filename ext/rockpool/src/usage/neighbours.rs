//! Whether another thread has run, on Ruby 3.1, which does not tell us when the GVL changes hands.
//!
//! The CPU clock of a sleeping thread stands still. If no other thread's clock has moved, then all
//! new objects are the caller's.

use std::cell::Cell;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use magnus::{prelude::*, Error, RArray, Ruby};
use rb_sys::{rb_event_flag_t, ID, RUBY_EVENT_THREAD_BEGIN, RUBY_EVENT_THREAD_END, VALUE};

use super::{confined::Confined, ractors};

/// Equal at two moments only if no other thread ran between them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Activity {
    arrivals: u64,
    cpu_nanos: u64,
}

struct Neighbours {
    ids: Vec<i32>,
    arrivals: u64,
}

static NEIGHBOURS: Confined<Neighbours> = Confined::new(Neighbours {
    ids: Vec::new(),
    arrivals: 0,
});

/// The new id of the thread that survived a fork, until it is listed.
static SURVIVOR: AtomicI32 = AtomicI32::new(0);

thread_local! {
    static OWN_ID: Cell<i32> = Cell::new(os::thread_id());
}

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    let threads: RArray = ruby.class_thread().funcall("list", ())?;
    for thread in threads {
        if thread.equal(ruby.thread_current())? {
            arrive(OWN_ID.get());
        } else if let Some(id) = thread.check_funcall::<_, _, Option<i32>>("native_thread_id", ()) {
            // A thread without an id has yet to begin, and the hook will see it.
            id?.into_iter().for_each(arrive);
        } else {
            arrive(-1);
        }
    }
    let events = RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END;
    // SAFETY: we hold the GVL, and both functions last as long as the process.
    unsafe {
        rb_sys::rb_add_event_hook(Some(on_thread), events, rb_sys::Qnil as VALUE);
        libc::pthread_atfork(None, None, Some(after_fork));
    }
    Ok(())
}

extern "C" fn on_thread(event: rb_event_flag_t, _: VALUE, _: VALUE, _: ID, _: VALUE) {
    if event == RUBY_EVENT_THREAD_BEGIN {
        super::threads::forget_previous();
        arrive(OWN_ID.get());
    } else {
        depart();
    }
}

extern "C" fn after_fork() {
    OWN_ID.set(os::thread_id());
    SURVIVOR.store(OWN_ID.get(), Relaxed);
}

fn arrive(id: i32) {
    let mut neighbours = NEIGHBOURS.borrow_mut();
    neighbours.arrivals += 1;
    // Threads that are killed never depart. Looking for them only when the list is full is O(1) a thread.
    if neighbours.ids.len() == neighbours.ids.capacity() {
        neighbours.ids.retain(|&id| os::is_alive(id));
        let room = neighbours.ids.len();
        neighbours.ids.reserve(room);
    }
    if !neighbours.ids.contains(&id) {
        neighbours.ids.push(id);
    }
}

fn depart() {
    let (mut neighbours, own) = (NEIGHBOURS.borrow_mut(), OWN_ID.get());
    neighbours.arrivals += 1;
    neighbours.ids.retain(|&id| id != own);
}

/// Spares others the system call for this thread's clock, while it does nothing but wait.
pub fn while_absent<T>(_held: &Ruby, wait: impl FnOnce() -> T) -> T {
    depart();
    let result = wait();
    arrive(OWN_ID.get());
    result
}

/// Whether there are more threads than are cheap to watch.
pub fn are_many() -> bool {
    NEIGHBOURS.borrow().ids.len() > 4
}

/// Costs a system call for each other thread. `None` if we cannot tell.
pub fn activity() -> Option<Activity> {
    if !ractors::is_main() {
        return None;
    }
    if SURVIVOR.load(Relaxed) != 0 {
        arrive(SURVIVOR.swap(0, Relaxed));
    }
    let (mut neighbours, own) = (NEIGHBOURS.borrow_mut(), OWN_ID.get());
    let (mut cpu_nanos, mut unreadable, listed) = (0, false, neighbours.ids.len());
    neighbours.ids.retain(|&id| {
        match (id != own).then(|| os::cpu_nanos(id)) {
            None => {}
            Some(Some(nanos)) => cpu_nanos += nanos,
            Some(None) if os::is_alive(id) => unreadable = true,
            Some(None) => return false,
        }
        true
    });
    neighbours.arrivals += (listed - neighbours.ids.len()) as u64;
    (!unreadable).then_some(Activity {
        arrivals: neighbours.arrivals,
        cpu_nanos,
    })
}

#[cfg(target_os = "linux")]
mod os {
    pub fn thread_id() -> i32 {
        // SAFETY: takes no arguments and cannot fail.
        unsafe { libc::syscall(libc::SYS_gettid) as i32 }
    }

    pub fn cpu_nanos(thread: i32) -> Option<u64> {
        // The kernel's name for a thread's scheduler clock. Unlike a pthread_t, it is safe once stale.
        let clock = (!thread << 3) | 6;
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `time` is ours to write.
        let found = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
        found.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    pub fn is_alive(thread: i32) -> bool {
        // SAFETY: signal 0 only checks that this process has the thread.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) == 0 }
    }
}

/// Without clocks, any other thread may have run.
#[cfg(not(target_os = "linux"))]
mod os {
    pub fn thread_id() -> i32 {
        // SAFETY: takes no arguments and cannot fail.
        (unsafe { libc::pthread_self() } as usize >> 12) as i32
    }

    pub fn cpu_nanos(_thread: i32) -> Option<u64> {
        None
    }

    pub fn is_alive(_thread: i32) -> bool {
        true
    }
}
