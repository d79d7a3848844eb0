//! Lends records to threads as they start to allocate, and takes them back at exit and after a fork.

use core::ffi::c_void;
use core::ptr;

use super::{current, go_without, Current, Thread, NO_RECORD};
use crate::chain::Chain;
use crate::figures::{ThreadTotals, MALLOC_HEAP};
use crate::lock::Lock;
use crate::os::ExitHook;
use crate::{purger, records, tls};

pub struct Registry {
    spare: Option<&'static Thread>,
    exit_hook: Option<ExitHook>,
    owned: usize,
}

/// Also held by whoever drains a cache from outside its gate.
pub static THREADS: Lock<Registry> = Lock::new(Registry {
    spare: None,
    exit_hook: None,
    owned: 0,
});
pub static ALL: Chain<Thread> = Chain::new();

#[cold]
pub(super) fn adopt() -> Option<Current> {
    if tls::get() == NO_RECORD {
        return None;
    }
    tls::set(NO_RECORD);
    let adopted = THREADS.lock().lend();
    let word = match adopted {
        Some((thread, hook)) if hook.arm(ptr::from_ref(thread).cast()) => {
            ptr::from_ref(thread) as usize
        }
        Some((thread, _)) => {
            THREADS.lock().take_back(thread);
            0
        }
        None => 0,
    };
    tls::set(word);
    current().inspect(|thread| _ = thread.wind_meter(0, |_| ()))
}

extern "C" fn leave(record: *mut c_void) {
    // SAFETY: the hook was armed with this thread's record.
    let thread = unsafe { &*record.cast::<Thread>() };
    go_without();
    let mut registry = THREADS.lock();
    // SAFETY: the owner is here, and other drainers need the lock.
    thread.caches().for_each(|cache| unsafe { cache.drain() });
    registry.take_back(thread);
    purger::notice_work();
}

impl Registry {
    fn lend(&mut self) -> Option<(&'static Thread, ExitHook)> {
        self.exit_hook = self.exit_hook.or_else(|| ExitHook::new(leave));
        let hook = self.exit_hook?;
        let thread = self.spare.or_else(|| {
            // SAFETY: a record is integers and nullable pointers only.
            let thread: &Thread = unsafe { records::allocate_forever() }?;
            thread.cache.join(MALLOC_HEAP);
            ALL.push(thread);
            Some(thread)
        })?;
        self.spare = thread.next_spare.take();
        self.owned += 1;
        Some((thread, hook))
    }

    fn take_back(&mut self, thread: &'static Thread) {
        thread.meter.restart(ThreadTotals::default(), 0);
        thread.is_sample_due.set(false);
        thread.is_in_sampler.set(false);
        thread.pace.calm_down();
        thread.next_spare.set(self.spare.replace(thread));
        self.owned -= 1;
    }

    /// Whether any thread that has allocated is still running.
    pub fn has_threads(&self) -> bool {
        self.owned > 0
    }

    /// Empties every cache, and frees the records of the threads that the fork left behind.
    pub fn after_fork_in_child(&mut self) {
        (self.spare, self.owned) = (None, ALL.iter().count());
        for thread in ALL.iter() {
            for cache in thread.caches() {
                // SAFETY: there is no other thread.
                unsafe {
                    if cache.gate().is_vacant() {
                        cache.drain()
                    } else {
                        cache.abandon()
                    }
                };
                cache.reopen();
            }
            thread.pace.calm_down();
            if current().is_none_or(|own| !ptr::eq(own.0, thread)) {
                self.take_back(thread);
            }
        }
    }
}
