//! `Rockpool::Sampler`: picks allocations at random by bytes, and follows them until they are freed.
//!
//! ```text
//!   malloc -> hooks -> unwind   native callers, without locks or thread-local variables
//!                   -> vm       Ruby's frames as bare references, if they can be read now
//!                   -> state    waits for names, which a postponed job finds at a safe point
//!                        |-> ledger   stacks and totals, within a fixed budget
//!                        '-> live     followed blocks
//!   free   -> live              takes no lock
//! ```
//!
//! Malloc may be called from anywhere, so a sample never makes a Ruby object, never waits for long,
//! and is dropped if there is no memory for it. Ruby objects are referenced only until they are named.

mod export;
mod hooks;
mod intern;
mod ledger;
mod live;
mod loaded;
mod lock;
mod machine;
mod names;
mod state;
mod unwind;
mod vm;

use std::collections::HashMap;

use magnus::{function, prelude::*, Error, RModule, RString, Ruby, Value};

use super::bytes_of;
use crate::gvl::without_gvl;
use crate::publishing::{text::printable, MAX_NAME_BYTES};
use hooks::STATE;

/// Starts sampling, or changes the mean distance between samples.
fn start(ruby: &Ruby, receiver: Value, sample_bytes: usize) -> Result<(), Error> {
    vm::attach(ruby, receiver)?;
    hooks::start(sample_bytes);
    Ok(())
}

/// The profile as uncompressed pprof. With `recent`, it has only what was allocated since the last such.
fn dump(ruby: &Ruby, labels: magnus::RArray, recent: bool) -> Result<Option<RString>, Error> {
    let labels = (0..labels.len()).map(|index| labels.entry(index as isize).map(bytes_of));
    let labels = labels.collect::<Result<Vec<_>, _>>()?;
    hooks::name_frames(ruby);
    let pprof = without_gvl(ruby, || {
        let copy = STATE.lock().as_mut()?.copy(recent);
        Some(export::encode(&copy, &labels, hooks::sample_bytes()))
    })?;
    Ok(pprof.map(|bytes| ruby.str_from_slice(&bytes)))
}

/// By endpoint, the live bytes that are older than the start of the collection numbered `collected`.
fn retained(ruby: &Ruby, collected: u64) -> Option<HashMap<String, u64>> {
    hooks::name_frames(ruby);
    let sums = STATE.lock().as_ref()?.retained(collected as u32);
    let mut published = HashMap::from([(String::new(), 0)]);
    for (name, bytes) in sums {
        let name = printable(&name[..name.len().min(MAX_NAME_BYTES)]);
        *published.entry(name).or_default() += bytes;
    }
    Some(published)
}

/// The bytes that the sampler's own tables take.
fn footprint() -> usize {
    STATE.lock().as_ref().map_or(0, |state| state.footprint())
}

pub fn init(_held: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let sampler = rockpool.define_module("Sampler")?;
    sampler.define_singleton_method("start", magnus::method!(start, 1))?;
    sampler.define_singleton_method("stop", function!(hooks::stop, 0))?;
    sampler.define_singleton_method("dump", function!(dump, 2))?;
    sampler.define_singleton_method("retained", function!(retained, 1))?;
    sampler.define_singleton_method("nanoseconds", function!(hooks::nanoseconds, 0))?;
    sampler.define_singleton_method("footprint", function!(footprint, 0))
}
