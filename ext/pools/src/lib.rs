//! A variable-width pool allocator.

mod figures;

pub use figures::*;
