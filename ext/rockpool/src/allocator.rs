//! The allocator as a whole: `Rockpool.malloc?`, `Rockpool.trim` and `Rockpool.stats`.

mod owner;

use magnus::{function, prelude::*, Error, RHash, RModule, Ruby};
use serde::Serialize;

use crate::gvl::{for_all_ractors, without_gvl};
use crate::pools::{self, Totals};

/// Lends `Serialize` to [`Totals`], so that the allocator need not depend on serde.
#[derive(Serialize)]
#[serde(remote = "Totals")]
struct TotalsFields {
    mapped_bytes: u64,
    in_use_bytes: u64,
    unreturned_bytes: u64,
    record_bytes: u64,
    cached_bytes: u64,
    total_returned_bytes: u64,
    lock_waits: u64,
    purger_wakeups: u64,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Report(#[serde(with = "TotalsFields")] Totals);

fn stats(ruby: &Ruby) -> Result<RHash, Error> {
    serde_magnus::serialize(ruby, &Report(pools::totals()))
}

fn trim(ruby: &Ruby) -> Result<u64, Error> {
    without_gvl(ruby, pools::trim)
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let native = rockpool.define_module("Native")?;
    for_all_ractors(ruby, || {
        native.define_singleton_method("malloc_owner", function!(owner::malloc_owner, 0))?;
        rockpool.define_singleton_method("malloc?", function!(pools::serves_malloc, 0))?;
        rockpool.define_singleton_method("stats", function!(stats, 0))?;
        rockpool.define_singleton_method("trim", function!(trim, 0))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use magnus::Value;
    use rb_sys_test_helpers::ruby_test;

    #[ruby_test]
    fn totals_become_a_hash_with_symbol_keys() {
        let ruby = Ruby::get().unwrap();
        let totals = Totals {
            mapped_bytes: u64::MAX,
            lock_waits: 3,
            ..Totals::default()
        };
        let hash: RHash = serde_magnus::serialize(&ruby, &Report(totals)).unwrap();
        let figure = |name| {
            hash.fetch::<Value, u64>(ruby.to_symbol(name).as_value())
                .unwrap()
        };

        assert_eq!(
            (figure("mapped_bytes"), figure("lock_waits")),
            (u64::MAX, 3)
        );
        assert_eq!(hash.len(), size_of::<Totals>() / size_of::<u64>());
    }
}
