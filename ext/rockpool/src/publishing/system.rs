//! The system calls that the standard library lacks, behind safe types.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};

/// A file, mapped and shared with other processes.
pub struct Words(MmapRaw);

impl Words {
    /// Words past the end of the file may be used only once the file has grown to hold them.
    pub fn writable(file: &File, words: usize) -> io::Result<Self> {
        MmapOptions::new().len(words * 8).map_raw(file).map(Self)
    }

    /// Allows relaxed loads only.
    pub fn readable(file: &File) -> io::Result<Self> {
        MmapOptions::new().map_raw_read_only(file).map(Self)
    }
}

impl Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`; all access to it is atomic.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 8) }
    }
}

/// Locks a file until this process ends, execs, or closes any descriptor of that file.
///
/// Unlike `flock`, a record lock does not pass to children, who would hide their parent's death.
/// Unlike a pid, it is never reused, and is seen from other containers.
pub fn hold(file: &File) -> io::Result<()> {
    record_lock(file, libc::F_SETLK).map(drop)
}

/// Whether another process holds the file.
pub fn is_held(file: &File) -> io::Result<bool> {
    Ok(record_lock(file, libc::F_GETLK)?.l_type != libc::F_UNLCK as libc::c_short)
}

fn record_lock(file: &File, command: libc::c_int) -> io::Result<libc::flock> {
    // SAFETY: `flock` is plain integers; zero offsets mean the whole file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}

/// An exclusive lock between processes, and between threads that each opened the file.
pub struct Exclusive<'a>(&'a File);

impl<'a> Exclusive<'a> {
    pub fn try_lock(file: &'a File) -> Option<Self> {
        flock(file, libc::LOCK_EX | libc::LOCK_NB).then(|| Self(file))
    }
}

impl Drop for Exclusive<'_> {
    // Closing would not do: a child forked meanwhile shares the descriptor.
    fn drop(&mut self) {
        flock(self.0, libc::LOCK_UN);
    }
}

fn flock(file: &File, operation: libc::c_int) -> bool {
    // SAFETY: the descriptor is open.
    unsafe { libc::flock(file.as_raw_fd(), operation) == 0 }
}

/// A number that changes in the child at every fork, including those that Ruby knows nothing of.
pub fn fork_depth() -> u64 {
    static DEPTH: AtomicU64 = AtomicU64::new(0);
    static WATCHING: AtomicBool = AtomicBool::new(false);

    extern "C" fn forked() {
        DEPTH.fetch_add(1, Relaxed);
    }

    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        // SAFETY: the handler only adds to an atomic, and Ruby never unloads an extension.
        unsafe { libc::pthread_atfork(None, None, Some(forked)) };
    }
    DEPTH.load(Relaxed)
}

/// An address in the C library's record of a thread, which lies at the top of that thread's stack.
#[cfg(target_os = "linux")]
pub fn stack_top(thread: libc::pid_t) -> Option<usize> {
    let (mut head, mut length) = (0usize, 0usize);
    // SAFETY: the kernel writes one word through each pointer.
    let result =
        unsafe { libc::syscall(libc::SYS_get_robust_list, thread, &mut head, &mut length) };
    (result == 0 && head != 0).then_some(head)
}

/// How much of a range that starts on a page is in memory.
#[cfg(target_os = "linux")]
pub fn resident_bytes(range: std::ops::Range<usize>) -> Option<u64> {
    // SAFETY: `sysconf` has no preconditions.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut pages = vec![0u8; range.len().div_ceil(page_size)];
    // SAFETY: the kernel checks the range, and writes one byte for each of its pages.
    let result = unsafe { libc::mincore(range.start as _, range.len(), pages.as_mut_ptr()) };
    (result == 0).then(|| (pages.iter().filter(|&page| page & 1 == 1).count() * page_size) as u64)
}

/// This process's resident bytes.
#[cfg(target_os = "macos")]
pub fn task_resident_bytes() -> Option<u64> {
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: the structure is plain integers, and the kernel writes at most `size` bytes of it.
    unsafe {
        let mut info: libc::proc_taskinfo = std::mem::zeroed();
        let place = (&raw mut info).cast();
        let written = libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTASKINFO, 0, place, size);
        (written == size).then_some(info.pti_resident_size)
    }
}
