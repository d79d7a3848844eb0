//! The process's memory, and room for a workload's own records that malloc does not see.

use memmap2::MmapOptions;
use std::ffi::{c_char, c_int, c_void, CStr};
use std::mem::{transmute_copy, MaybeUninit};
use std::ptr::null_mut;

pub const MIB: f64 = (1 << 20) as f64;

/// Resident bytes now.
pub fn resident() -> f64 {
    status("VmRSS:")
}

/// Resident bytes at their highest.
pub fn peak_resident() -> f64 {
    status("VmHWM:")
}

fn status(name: &str) -> f64 {
    let text = std::fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let field = text
        .lines()
        .find_map(|line| line.strip_prefix(name))
        .expect("Linux has the field");
    1024.0
        * field
            .trim_end_matches("kB")
            .trim()
            .parse::<f64>()
            .expect("a number")
}

/// A resident array of default values, straight from the OS and never freed.
pub fn table<T: Default>(length: usize) -> &'static mut [T] {
    let map = MmapOptions::new()
        .len(length.max(1) * size_of::<T>())
        .populate()
        .map_anon();
    let start = Box::leak(Box::new(map.expect("out of memory"))).as_mut_ptr();
    // SAFETY: the leaked mapping is page-aligned and long enough, and is filled before it is read.
    unsafe {
        for item in std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<T>>(), length) {
            item.write(T::default());
        }
        std::slice::from_raw_parts_mut(start.cast(), length)
    }
}

/// Turns transparent huge pages off, as Ruby does for its process.
pub fn refuse_huge_pages() {
    // SAFETY: this request takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize) };
}

/// Asks the allocator, in its own words, to give all free memory back now.
pub fn release() {
    type Mallctl =
        extern "C" fn(*const c_char, *mut c_void, *mut usize, *mut c_void, usize) -> c_int;
    // SAFETY: each type is the function's documented one.
    unsafe {
        if let Some(mallctl) = function::<Mallctl>(c"mallctl") {
            // 4096 is jemalloc's number for all arenas.
            mallctl(
                c"arena.4096.purge".as_ptr(),
                null_mut(),
                null_mut(),
                null_mut(),
                0,
            );
        } else if let Some(collect) = function::<extern "C" fn(bool)>(c"mi_collect") {
            collect(true);
        } else if let Some(release) =
            function::<extern "C" fn()>(c"MallocExtension_ReleaseFreeMemory")
        {
            release();
        } else {
            libc::malloc_trim(0);
        }
    }
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| transmute_copy(&address))
    }
}
