//! The C interface to the pools.
//!
//! It is linked into both the preloaded library and the Ruby extension. The loader binds each name
//! to the first library that has it, so a process uses one set of pools however it came in.

#![no_std]

mod internals;

pub use internals::{Internals, Region, FINGERPRINT, INTERNALS};
