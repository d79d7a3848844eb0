//! The calls that only Linux has.

use core::ffi::{c_int, c_void, CStr};
use core::ptr::null;

use super::{attempt, keeping_errno, page_size, succeeds, Call};
use crate::sync::AtomicU32;

pub fn errno() -> *mut c_int {
    // SAFETY: no preconditions.
    unsafe { libc::__errno_location() }
}

/// A huge page would make 2 MiB resident for one touched byte, and undo every purge.
pub fn refuse_huge_pages(start: *mut c_void, bytes: usize) {
    // SAFETY: this advice changes no contents.
    unsafe { libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE) };
}

/// # Safety
/// See [`super::discard`].
pub unsafe fn discard(start: *mut c_void, bytes: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(start, bytes, libc::MADV_DONTNEED) == 0 }
}

/// Makes a range resident in one call instead of one fault for each page.
pub fn populate(start: usize, bytes: usize) -> bool {
    const MADV_POPULATE_WRITE: c_int = 23;
    let from = start & !(page_size() - 1);
    // SAFETY: this advice changes no contents.
    succeeds(Call::Populate, || unsafe {
        libc::madvise(from as _, start + bytes - from, MADV_POPULATE_WRITE) == 0
    })
}

fn futex(word: &AtomicU32, operation: c_int, value: u32) {
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word outlives the call.
    keeping_errno(|| unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            operation,
            value,
            null::<c_void>(),
        )
    });
}

/// Sleeps while `word` holds `value`; may return early.
pub fn wait(word: &AtomicU32, value: u32) {
    futex(word, libc::FUTEX_WAIT, value);
}

pub fn wake(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1);
}

/// Runs a full memory barrier on every thread of the process.
pub fn fence_all_threads() -> bool {
    const FENCE: c_int = 1 << 3;
    const REGISTER: c_int = 1 << 4;
    // SAFETY: membarrier touches no memory.
    let membarrier =
        |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    succeeds(Call::Fence, || {
        membarrier(FENCE) || (membarrier(REGISTER) && membarrier(FENCE))
    })
}

pub fn cpu() -> usize {
    // SAFETY: no preconditions.
    keeping_errno(|| unsafe { libc::sched_getcpu() }).max(0) as usize
}

/// How many bytes of a range of at most 128 KiB another process also maps.
pub fn shared_bytes(start: usize, bytes: usize) -> Option<usize> {
    const PRESENT: u64 = 1 << 63;
    const EXCLUSIVE: u64 = 1 << 56;
    // SAFETY: sysconf has no preconditions. A simulated page size would not match the file.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut flags = [0u64; 32];
    let wanted = bytes.div_ceil(page).min(flags.len()) * size_of::<u64>();
    attempt(Call::Sharing, || {
        let (path, mode) = (c"/proc/self/pagemap", libc::O_RDONLY | libc::O_CLOEXEC);
        // SAFETY: `flags` has room for `wanted` bytes, and the descriptor is ours to close.
        let read = unsafe {
            let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), mode);
            if file < 0 {
                return None;
            }
            let offset = start / page * size_of::<u64>();
            let read = libc::syscall(libc::SYS_pread64, file, flags.as_mut_ptr(), wanted, offset);
            libc::syscall(libc::SYS_close, file);
            read
        };
        let shared = flags
            .iter()
            .filter(|&&flag| flag & (PRESENT | EXCLUSIVE) == PRESENT);
        (read as usize == wanted).then(|| shared.count() * page)
    })
}

pub fn name_this_thread(name: &CStr) {
    // SAFETY: `name` is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}
