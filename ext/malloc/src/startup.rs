//! Runs before every other library's initialiser. Allocating needs none of it.

use core::ffi::{c_char, c_int, CStr};

use rockpool_pools as pools;

type Initialiser = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

#[used]
#[link_section = ".init_array"]
static START: Initialiser = start;

/// libc has not set `environ` yet, but the loader passes it.
unsafe extern "C" fn start(
    _: c_int,
    _: *const *const c_char,
    mut environment: *const *const c_char,
) {
    pools::on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
    // SAFETY: the environment is C strings, ended by a null pointer.
    unsafe {
        while let Some(&variable) = environment.as_ref().filter(|variable| !variable.is_null()) {
            pools::configure(CStr::from_ptr(variable).to_bytes());
            environment = environment.add(1);
        }
    }
}

// fork takes the lock on the list of streams after running the handlers. Its holder may be waiting
// for a stream whose holder is waiting for malloc, so we take it before our own locks. It is recursive.
extern "C" {
    fn _IO_list_lock();
    fn _IO_list_unlock();
    fn _IO_list_resetlock();
}

extern "C" fn before_fork() {
    // SAFETY: no preconditions.
    unsafe { _IO_list_lock() };
    pools::before_fork();
}

extern "C" fn after_fork_in_parent() {
    pools::after_fork_in_parent();
    // SAFETY: `before_fork` locked it.
    unsafe { _IO_list_unlock() };
}

extern "C" fn after_fork_in_child() {
    // SAFETY: there is no other thread.
    unsafe { _IO_list_resetlock() };
    pools::after_fork_in_child();
}
