//! The Ruby extension. Native code collects; `lib/rockpool` formats.

// Only glibc has the sampler, and so a use for all that serves it.
#![cfg_attr(not(target_env = "gnu"), allow(unused))]

mod allocator;
mod census;
mod gvl;
mod heap;
mod pools;
mod profile;
mod publishing;
mod stat_heap;
mod usage;

use magnus::{Error, Ruby};

#[magnus::init(name = "rockpool")]
fn init(ruby: &Ruby) -> Result<(), Error> {
    pools::init();
    let rockpool = ruby.define_module("Rockpool")?;
    allocator::init(ruby, rockpool)?;
    stat_heap::init(ruby, rockpool)?;
    heap::init(ruby, rockpool)?;
    usage::init(ruby, rockpool)?;
    census::init(ruby, rockpool)?;
    profile::init(ruby, rockpool)?;
    publishing::init(ruby, rockpool)
}
