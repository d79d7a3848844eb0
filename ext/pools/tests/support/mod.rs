//! What the tests and the fuzzer share. Each of them uses only a part.
#![allow(dead_code)]

pub mod block;
pub mod books;
pub mod model;
pub mod process;
