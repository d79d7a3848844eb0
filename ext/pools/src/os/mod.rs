//! Every call to the operating system. None allocates, changes `errno` or can be cancelled.

#[cfg(feature = "checking")]
pub mod faults;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use core::ffi::c_void;
use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use core::ptr::null_mut;

use crate::field::Field;
use crate::sync::AtomicUsize;
pub use system::{cpu, fence_all_threads, populate, shared_bytes, wait, wake};

/// The calls that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Call {
    Map,
    Unmap,
    Discard,
    Populate,
    Residency,
    Sharing,
    Fence,
    Spawn,
    ExitHook,
}

fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    let errno = system::errno();
    // SAFETY: libc's errno location is valid for as long as the thread lives.
    let saved = unsafe { errno.read() };
    let result = action();
    // SAFETY: as above.
    unsafe { errno.write(saved) };
    result
}

fn attempt<T>(_call: Call, action: impl FnOnce() -> Option<T>) -> Option<T> {
    #[cfg(feature = "checking")]
    if faults::strikes(_call) {
        return None;
    }
    keeping_errno(action)
}

fn succeeds(call: Call, action: impl FnOnce() -> bool) -> bool {
    attempt(call, || action().then_some(())).is_some()
}

pub fn set_errno(value: i32) {
    // SAFETY: libc's errno location is valid for as long as the thread lives.
    unsafe { system::errno().write(value) };
}

static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);

pub fn page_size() -> usize {
    if PAGE_SIZE.get() == 0 {
        // SAFETY: sysconf has no preconditions.
        PAGE_SIZE.set(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);
    }
    PAGE_SIZE.get()
}

/// Maps zeroed memory, at `hint` if that is vacant.
pub fn map(hint: usize, bytes: usize) -> Option<usize> {
    attempt(Call::Map, || {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: without MAP_FIXED, nothing that exists is replaced.
        let start = unsafe { libc::mmap(hint as *mut c_void, bytes, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| {
            system::refuse_huge_pages(start, bytes);
            start as usize
        })
    })
}

/// Maps a record that is never unmapped.
///
/// # Safety
/// All zeros must be a valid `T`.
pub unsafe fn map_record<T>() -> Option<&'static T> {
    // SAFETY: the mapping is zeroed, aligned to a page, big enough and permanent.
    map(0, size_of::<T>()).map(|start| unsafe { &*(start as *const T) })
}

/// # Safety
/// The range must be the caller's, and never used again.
pub unsafe fn unmap(start: usize, bytes: usize) -> bool {
    // SAFETY: the caller's promise.
    bytes == 0
        || succeeds(
            Call::Unmap,
            || unsafe { libc::munmap(start as _, bytes) } == 0,
        )
}

/// Gives whole OS pages back at once; they read as zeros afterwards.
///
/// # Safety
/// The range must be the caller's, and its contents no longer needed.
pub unsafe fn discard(start: usize, bytes: usize) -> bool {
    debug_assert!(bytes == 0 || (start | bytes) % page_size() == 0);
    // SAFETY: the caller's promise.
    bytes == 0
        || succeeds(Call::Discard, || unsafe {
            system::discard(start as _, bytes)
        })
}

/// Tells `visit` the address and length of each resident piece of the range.
pub fn each_resident(start: usize, bytes: usize, mut visit: impl FnMut(usize, usize)) -> bool {
    const BATCH: usize = 1024;
    // SAFETY: sysconf has no preconditions. A simulated page size would not match the answer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let end = start + bytes;
    (start & !(page - 1)..end)
        .step_by(BATCH * page)
        .all(|from| {
            let mut flags = [0u8; BATCH];
            let length = (end - from).min(BATCH * page);
            let known = succeeds(Call::Residency, || {
                // SAFETY: `flags` has a byte for each page asked about.
                unsafe { libc::mincore(from as _, length, flags.as_mut_ptr().cast()) == 0 }
            });
            for (at, _) in (from..end)
                .step_by(page)
                .zip(flags)
                .filter(|(_, flag)| flag & 1 == 1)
            {
                visit(at.max(start), (at + page).min(end) - at.max(start));
            }
            known
        })
}

/// Whether `ulimit -v` or `ulimit -d` is in force.
pub fn address_space_is_limited() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA]
        .into_iter()
        .any(|resource| {
            let mut limit = libc::rlimit {
                rlim_cur: libc::RLIM_INFINITY,
                rlim_max: 0,
            };
            // SAFETY: `limit` is writable.
            keeping_errno(|| unsafe { libc::getrlimit(resource, &mut limit) });
            limit.rlim_cur != libc::RLIM_INFINITY
        })
}

/// Nanoseconds since some moment in the past.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// For the purging thread alone: it is a cancellation point.
pub fn sleep(nanoseconds: u64) {
    let (seconds, rest) = (nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
    let time = libc::timespec {
        tv_sec: seconds as _,
        tv_nsec: rest as _,
    };
    // SAFETY: `time` is readable.
    unsafe { libc::nanosleep(&time, null_mut()) };
}

pub fn thread_id() -> usize {
    // SAFETY: no preconditions.
    unsafe { libc::pthread_self() as usize }
}

pub fn process_id() -> u32 {
    // SAFETY: no preconditions.
    unsafe { libc::getpid() as u32 }
}

pub fn parent_process_id() -> u32 {
    // SAFETY: no preconditions.
    unsafe { libc::getppid() as u32 }
}

/// Starts a detached thread that takes no signals. This one call does allocate, inside libc.
pub fn spawn(main: extern "C" fn(*mut c_void) -> *mut c_void) -> bool {
    /// libc takes the program's thread-local variables out of this too.
    const STACK_BYTES: usize = 512 << 10;
    succeeds(Call::Spawn, || {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each value is initialised by the first call that is given it.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
            libc::pthread_attr_setdetachstate(
                attributes.as_mut_ptr(),
                libc::PTHREAD_CREATE_DETACHED,
            );
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
            let error =
                libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), main, null_mut());
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            error == 0
        }
    })
}

pub fn name_this_thread(name: &core::ffi::CStr) {
    system::name_this_thread(name);
}

/// A function that runs as each thread that armed it exits.
#[derive(Clone, Copy)]
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    pub fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        attempt(Call::ExitHook, || {
            let mut key = 0;
            // SAFETY: `key` is writable.
            (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
        })
    }

    /// May allocate, inside libc.
    pub fn arm(self, argument: *const c_void) -> bool {
        // SAFETY: the key exists and is never deleted.
        succeeds(
            Call::ExitHook,
            || unsafe { libc::pthread_setspecific(self.0, argument) } == 0,
        )
    }
}

pub fn on_fork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the handlers live as long as this library, which is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}

/// Writes one line, cut at 400 bytes, to standard error.
pub fn report(message: fmt::Arguments) {
    const LIMIT: usize = 400;
    struct Line([u8; LIMIT + 1], usize);
    impl Write for Line {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let length = text.len().min(LIMIT - self.1);
            self.0[self.1..][..length].copy_from_slice(&text.as_bytes()[..length]);
            self.1 += length;
            Ok(())
        }
    }
    let mut line = Line([b'\n'; LIMIT + 1], 0);
    let _ = line.write_fmt(message);
    // SAFETY: the buffer holds the text and a newline after it.
    keeping_errno(|| unsafe {
        libc::write(libc::STDERR_FILENO, line.0.as_ptr().cast(), line.1 + 1)
    });
}

#[cold]
pub fn abort(message: fmt::Arguments) -> ! {
    report(format_args!("rockpool: {message}"));
    // SAFETY: no preconditions.
    unsafe { libc::abort() }
}
