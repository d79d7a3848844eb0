//! The C interface to the pools.
//!
//! It is linked into both the preloaded library and the Ruby extension. The loader binds each name
//! to the first library that has it, so a process uses one set of pools however it came in.
//!
//! `include/rockpool.h` is generated from this crate, comments and all: `rake header`.

#![no_std]
// The conditions are written for the header's readers, in each function's own words.
#![allow(clippy::missing_safety_doc)]

pub mod blocks;
pub mod heaps;
mod internals;
pub mod names;
pub mod pressure;
mod stat;
mod turn;

pub use internals::{Internals, Region, FINGERPRINT, INTERNALS};

/// Changes when a function is removed or changes its meaning, but not when one is added.
pub const ROCKPOOL_ABI_VERSION: u32 = 1;

/// Sets `errno`, and passes on the answer that tells of failure.
#[cold]
fn fail<T>(errno: core::ffi::c_int, answer: T) -> T {
    rockpool_pools::set_errno(errno);
    answer
}
