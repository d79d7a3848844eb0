//! `librockpool_malloc.so`: the malloc family, served by the pools. For Linux with glibc.

// The standard library's panic handler allocates. Only lint and test builds, which unwind, link it.
#![cfg_attr(panic = "abort", no_std)]

mod derived;
mod family;
mod foreign;
mod reports;
mod startup;

// Links in the `rockpool_*` functions.
use rockpool_abi as _;

#[cfg(panic = "abort")]
#[panic_handler]
fn stop(panic: &core::panic::PanicInfo) -> ! {
    rockpool_pools::abort(format_args!("{panic}"))
}
