//! `Rockpool::CensusWalk`: one walk over all page records, from which `Rockpool::Census` is made.

mod map;
mod walk;

use magnus::{function, method, prelude::*, Error, RHash, RModule, Ruby};

use crate::gvl::without_gvl;
use crate::pools::{self, PoolCensus};

#[magnus::wrap(class = "Rockpool::CensusWalk", free_immediately, size)]
struct CensusWalk(walk::Outcome);

impl CensusWalk {
    fn run(ruby: &Ruby, max_workers: usize, verify: bool) -> Result<Self, Error> {
        without_gvl(ruby, || {
            Self(walk::run(&walk::Pools { verify }, max_workers))
        })
    }

    /// Pools that have pages, by slot size; large blocks under nil.
    fn pools(ruby: &Ruby, this: &Self) -> Result<RHash, Error> {
        let sizes = pools::slot_sizes().iter().copied().map(Some).chain([None]);
        let found = ruby.hash_new();
        for (size, pool) in sizes
            .zip(&this.0.found.pools)
            .filter(|(_, pool)| pool.pages > 0)
        {
            found.aset(size, pool_hash(ruby, pool)?)?;
        }
        Ok(found)
    }

    fn map(&self, max_cells: usize) -> (usize, Vec<(u64, u64)>) {
        map::cells(&self.0.found.stretches, max_cells)
    }

    fn fault(&self) -> Option<(u64, String)> {
        self.0.found.fault.clone()
    }

    fn workers(&self) -> usize {
        self.0.workers
    }

    fn phases(ruby: &Ruby, this: &Self) -> RHash {
        let phases = this.0.phases.iter();
        ruby.hash_from_iter(
            phases.map(|(name, time)| (ruby.to_symbol(name), time.as_secs_f64() * 1e3)),
        )
    }
}

fn pool_hash(ruby: &Ruby, pool: &PoolCensus) -> Result<RHash, Error> {
    let figures = [
        ("pages", pool.pages),
        ("sealed_pages", pool.sealed_pages),
        ("live_slots", pool.live_slots),
        ("free_slots", pool.free_slots),
        ("live_bytes", pool.live_bytes),
        ("resident_bytes", pool.resident_bytes),
    ];
    let hash = ruby.hash_from_iter(figures.map(|(name, value)| (ruby.to_symbol(name), value)));
    hash.aset(
        ruby.to_symbol("pages_by_fullness"),
        pool.pages_by_fullness.to_vec(),
    )?;
    Ok(hash)
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let class = rockpool.define_class("CensusWalk", ruby.class_object())?;
    class.undef_default_alloc_func();
    class.define_singleton_method("run", function!(CensusWalk::run, 2))?;
    class.define_method("pools", method!(CensusWalk::pools, 0))?;
    class.define_method("map", method!(CensusWalk::map, 1))?;
    class.define_method("fault", method!(CensusWalk::fault, 0))?;
    class.define_method("workers", method!(CensusWalk::workers, 0))?;
    class.define_method("phases", method!(CensusWalk::phases, 0))
}
