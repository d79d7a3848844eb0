//! The sampled blocks that have not been freed.
//!
//! Addresses sit in levels of doubling size, in one bucket of each. Nothing ever moves, so a free
//! can strike an address out without a lock. All else is done under the sampler's lock.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

use super::intern::bytes_in;
use super::ledger::{filled, Amount};

const BUCKET: usize = 8;
const FIRST_LEVEL: usize = 512;
const LEVELS: usize = 6;

pub struct Addresses([OnceLock<Vec<AtomicUsize>>; LEVELS]);

impl Addresses {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; LEVELS])
    }

    pub fn strike_out(&self, address: usize) {
        let levels = self.0.iter().map_while(OnceLock::get);
        let mut slots = levels.flat_map(|level| &level[bucket(address, level.len())]);
        if let Some(slot) = slots.find(|slot| slot.load(Relaxed) == address) {
            let _ = slot.compare_exchange(address, 0, Relaxed, Relaxed);
        }
    }

    fn level(&self, number: usize) -> Option<&[AtomicUsize]> {
        if self.0[number].get().is_none() {
            let mut slots = Vec::new();
            slots.try_reserve_exact(FIRST_LEVEL << number).ok()?;
            slots.resize_with(FIRST_LEVEL << number, AtomicUsize::default);
            let _ = self.0[number].set(slots);
        }
        self.0[number].get().map(Vec::as_slice)
    }
}

fn bucket(address: usize, slots: usize) -> std::ops::Range<usize> {
    let start = FxBuildHasher.hash_one(address) as usize % (slots / BUCKET) * BUCKET;
    start..start + BUCKET
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Site(u32),
    /// Its stack waits for names, at this place in the queue.
    Waiting(u32),
}

#[derive(Clone, Copy)]
pub struct Block {
    pub owner: Owner,
    /// How many collections had begun when it was allocated.
    pub born: u32,
    blocks: f32,
    bytes: f32,
}

impl Block {
    pub fn new(owner: Owner, born: u32, amount: Amount) -> Self {
        let (blocks, bytes) = (amount.blocks as f32, amount.bytes as f32);
        Self {
            owner,
            born,
            blocks,
            bytes,
        }
    }

    pub fn amount(&self) -> Amount {
        let (blocks, bytes) = (self.blocks.into(), self.bytes.into());
        Amount { blocks, bytes }
    }

    /// A block that stands for less than `least` bytes is dropped, or else stands for that many.
    /// On average, it stands for what it did.
    fn survives(&mut self, least: f32, chance: f64) -> bool {
        let odds = self.bytes / least;
        if odds < 1.0 {
            (self.blocks, self.bytes) = (self.blocks / odds, least);
        }
        chance < odds.into() || least == 0.0
    }
}

pub struct Live {
    addresses: &'static Addresses,
    /// Beside the addresses.
    blocks: [Vec<Block>; LEVELS],
    /// Rises when the table is full, and falls when it has room again.
    least_bytes: f32,
    offered: usize,
}

impl Live {
    pub fn new(addresses: &'static Addresses) -> Self {
        let levels = addresses.0.iter().map_while(OnceLock::get);
        levels.flatten().for_each(|slot| slot.store(0, Relaxed));
        Self {
            addresses,
            blocks: Default::default(),
            least_bytes: 0.0,
            offered: 0,
        }
    }

    /// Answers with the block's place, if it is followed. `random` draws from 0 to 1.
    pub fn follow(
        &mut self,
        address: usize,
        mut block: Block,
        random: fn() -> f64,
    ) -> Option<Place> {
        self.relax();
        while block.survives(self.least_bytes, random()) {
            for number in 0..LEVELS {
                let level = self.addresses.level(number)?;
                let mut slots = bucket(address, level.len());
                if let Some(slot) = slots.find(|&slot| level[slot].load(Relaxed) == 0) {
                    if self.blocks[number].is_empty() {
                        self.blocks[number] = filled(level.len(), block)?;
                    }
                    self.blocks[number][slot] = block;
                    level[slot].store(address, Relaxed);
                    return Some(Place(number as u32, slot as u32));
                }
            }
            self.thin(random);
        }
        None
    }

    fn thin(&mut self, random: fn() -> f64) {
        let lightest = self.each().map(|it| it.bytes).fold(f32::MAX, f32::min);
        let least = (self.least_bytes.max(lightest) * 2.0).max(1.0);
        self.least_bytes = least;
        for (slot, block) in self.taken() {
            if !block.survives(least, random()) {
                slot.store(0, Relaxed);
            }
        }
    }

    fn relax(&mut self) {
        self.offered += 1;
        let due = self.least_bytes > 0.0 && self.offered % (4 * FIRST_LEVEL) == 0;
        if due && self.each().count() < (FIRST_LEVEL << LEVELS) / 8 {
            self.least_bytes /= 2.0;
        }
    }

    /// What is at a place now, which may be a later block or a freed one.
    pub fn at(&mut self, Place(level, slot): Place) -> &mut Block {
        &mut self.blocks[level as usize][slot as usize]
    }

    pub fn each(&self) -> impl Iterator<Item = &Block> {
        let levels = self.addresses.0.iter().map_while(OnceLock::get);
        (levels.zip(&self.blocks))
            .flat_map(|(slots, blocks)| slots.iter().zip(blocks))
            .filter_map(|(slot, block)| (slot.load(Relaxed) != 0).then_some(block))
    }

    pub fn taken(&mut self) -> impl Iterator<Item = (&'static AtomicUsize, &mut Block)> {
        let levels = self.addresses.0.iter().map_while(OnceLock::get);
        (levels.zip(&mut self.blocks))
            .flat_map(|(slots, blocks)| slots.iter().zip(blocks))
            .filter(|(slot, _)| slot.load(Relaxed) != 0)
    }

    pub fn footprint(&self) -> usize {
        let levels = self.addresses.0.iter().map_while(OnceLock::get);
        levels
            .map(bytes_in)
            .chain(self.blocks.iter().map(bytes_in))
            .sum()
    }
}

#[derive(Clone, Copy)]
pub struct Place(u32, u32);
