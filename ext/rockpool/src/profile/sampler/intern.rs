//! Tables that keep each value once and number it. `None` means that there was no memory.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Grows by a quarter, because these tables stay for the life of the process.
pub fn make_room<T>(list: &mut Vec<T>, more: usize) -> Option<()> {
    if list.capacity() - list.len() < more {
        list.try_reserve_exact(more.max(list.len() / 4).max(16))
            .ok()?;
    }
    Some(())
}

pub fn push<T>(list: &mut Vec<T>, value: T) -> Option<()> {
    make_room(list, 1).map(|()| list.push(value))
}

pub fn bytes_in<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

#[derive(Clone)]
pub struct Set<T> {
    values: Vec<T>,
    index: HashTable<u32>,
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            index: HashTable::new(),
        }
    }
}

impl<T: Copy + Eq + Hash> Set<T> {
    pub fn add(&mut self, value: T) -> Option<u32> {
        if let Some(&id) = self.index.find(hash(value), |&id| self[id] == value) {
            return Some(id);
        }
        let Self { values, index } = self;
        let id = values.len() as u32;
        (index.try_reserve(1, |&id| hash(values[id as usize]))).ok()?;
        push(values, value)?;
        index.insert_unique(hash(value), id, |&id| hash(values[id as usize]));
        Some(id)
    }

    pub fn all(&self) -> &[T] {
        &self.values
    }

    pub fn footprint(&self) -> usize {
        bytes_in(&self.values) + self.index.allocation_size()
    }
}

impl<T> Index<u32> for Set<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.values[id as usize]
    }
}

/// Byte strings, end to end. Number 0 is the empty one.
#[derive(Clone, Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<u32>,
    index: HashTable<u32>,
}

impl Texts {
    /// What a text has beyond this is cut off.
    const MAX_BYTES: usize = 1024;

    pub fn add(&mut self, text: &[u8]) -> Option<u32> {
        let text = &text[..text.len().min(Self::MAX_BYTES)];
        if text.is_empty() {
            return Some(0);
        }
        if let Some(&id) = self.index.find(hash(text), |&id| &self[id] == text) {
            return Some(id);
        }
        let Self { bytes, ends, index } = self;
        (index.try_reserve(1, |&id| hash(slice(bytes, ends, id)))).ok()?;
        make_room(bytes, text.len())?;
        push(ends, (bytes.len() + text.len()) as u32)?;
        bytes.extend_from_slice(text);
        let id = ends.len() as u32;
        index.insert_unique(hash(text), id, |&id| hash(slice(bytes, ends, id)));
        Some(id)
    }

    pub fn footprint(&self) -> usize {
        bytes_in(&self.bytes) + bytes_in(&self.ends) + self.index.allocation_size()
    }
}

fn slice<'a>(bytes: &'a [u8], ends: &[u32], id: u32) -> &'a [u8] {
    let end_of = |id: u32| id.checked_sub(1).map_or(0, |at| ends[at as usize] as usize);
    &bytes[end_of(id.saturating_sub(1))..end_of(id)]
}

impl Index<u32> for Texts {
    type Output = [u8];

    fn index(&self, id: u32) -> &[u8] {
        slice(&self.bytes, &self.ends, id)
    }
}
