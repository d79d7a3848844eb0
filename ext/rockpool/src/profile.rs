//! The heap profile: taking it, and reading any process's.

mod clock;
mod flames;
mod gc_log;
mod pprof;
mod reading;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod sampler;

use magnus::{function, prelude::*, Error, RArray, RModule, RString, Ruby, Value};

use crate::gvl::without_gvl;
use reading::Reading;

fn bytes_of(string: RString) -> Vec<u8> {
    // SAFETY: no Ruby code runs while the bytes are borrowed.
    unsafe { string.as_slice() }.to_vec()
}

fn answer<T: serde::Serialize + Send>(
    ruby: &Ruby,
    work: impl FnOnce() -> Result<T, String> + Send,
) -> Result<Value, Error> {
    let found = without_gvl(ruby, work)?.map_err(|why| Error::new(ruby.exception_arg_error(), why));
    serde_magnus::serialize(ruby, &found?)
}

fn summarize(ruby: &Ruby, pprof: RString) -> Result<Value, Error> {
    let bytes = bytes_of(pprof);
    answer(ruby, || Reading::of(&bytes).map(|read| read.summary()))
}

fn flames(ruby: &Ruby, pprofs: RArray, live: bool, finest: f64) -> Result<Value, Error> {
    let all = (0..pprofs.len()).map(|index| pprofs.entry(index as isize).map(bytes_of));
    let all = all.collect::<Result<Vec<_>, _>>()?;
    answer(ruby, || {
        let mut tree = flames::Tree::default();
        for bytes in &all {
            tree.add(&Reading::of(bytes)?, live);
        }
        Ok(tree.flames(finest))
    })
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let pprof = rockpool.define_module("Pprof")?;
    pprof.define_singleton_method("summarize", function!(summarize, 1))?;
    pprof.define_singleton_method("flames", function!(flames, 3))?;
    gc_log::init(rockpool)?;
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    sampler::init(ruby, rockpool)?;
    Ok(())
}
