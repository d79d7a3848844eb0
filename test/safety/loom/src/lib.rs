//! The allocator's own source files, on loom's atomics. `sync` and `os` stand in for the real ones.
#![cfg(test)]

#[allow(dead_code)]
#[path = "../../../../ext/pools/src"]
mod real {
    pub mod bin;
    pub mod chain;
    pub mod counter;
    pub mod field;
    pub mod gate;
    pub mod lock;
}
use real::{counter, field};

mod os;
mod protocols;
mod sync;
mod weakening;
mod world;

use world::{page, records};
