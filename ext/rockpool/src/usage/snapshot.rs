//! The state of the whole process at one moment.

use std::sync::Arc;

use magnus::{Error, Ruby};
use smallvec::SmallVec;

use super::{gc, gc::Counts, ractors, threads::Thread};
use crate::pools::{self, HeapId, Key, Part};

/// The figures that are dear to read and seldom change.
struct Slow {
    gc_nanos: u64,
    object_heaps: Vec<u64>,
    pool_heaps: Vec<(HeapId, String)>,
}

/// A thread's last [`Slow`] figures, and cheap ones that change whenever those do.
#[derive(Default)]
pub struct Cache(Option<([u64; 3], Arc<Slow>)>);

#[derive(Clone)]
pub struct Snapshot {
    pub counts: Counts,
    /// See [`ractors::solitude`].
    pub solitude: Option<u64>,
    slow: Arc<Slow>,
    /// Resident bytes of each of `slow.pool_heaps`.
    pool_bytes: SmallVec<[u64; 2]>,
}

/// A heap, as `GC.stat_heap` names it.
pub enum Heap<'a> {
    Objects(usize),
    Pools(&'a str),
}

impl Snapshot {
    /// Takes the counts that the caller has just read. May call Ruby, and then returns fresh ones.
    pub fn take(ruby: &Ruby, thread: &Thread, counts: Counts) -> Result<(Self, Counts), Error> {
        let key = [
            counts.gc_activity(),
            gc::pages(ruby),
            pools::heaps_version(),
        ];
        let cached = match &thread.last_snapshot.borrow().0 {
            Some((cached_key, slow)) if *cached_key == key => Some(slow.clone()),
            _ => None,
        };
        let solitude = ractors::solitude(ruby)?;
        let called_ruby = cached.is_none() || solitude != Some(0);
        let slow = match cached {
            Some(slow) => slow,
            None => {
                let slow = Arc::new(Slow {
                    gc_nanos: gc::nanos(ruby)?,
                    object_heaps: gc::heap_bytes(ruby)?,
                    pool_heaps: pools::heaps(),
                });
                thread.last_snapshot.borrow_mut().0 = Some((key, slow.clone()));
                slow
            }
        };
        let mut pool_bytes = SmallVec::new();
        for &(heap, _) in &slow.pool_heaps {
            // A heap that has just been closed holds nothing.
            pool_bytes.push(pools::stat(heap, Part::Sum, Key::ResidentBytes).unwrap_or(0));
        }
        let snapshot = Self {
            counts,
            solitude,
            slow,
            pool_bytes,
        };
        Ok((snapshot, if called_ruby { Counts::read() } else { counts }))
    }

    pub fn gc_nanos(&self) -> u64 {
        self.slow.gc_nanos
    }

    fn pool_heaps(&self) -> impl Iterator<Item = (&str, u64)> {
        let names = self.slow.pool_heaps.iter().map(|(_, name)| name.as_str());
        names.zip(self.pool_bytes.iter().copied())
    }

    /// Bytes by which each heap has grown. A heap that was not yet open grew from nothing.
    pub fn growth_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = (Heap<'a>, i64)> {
        let change = |now: u64, then: u64| now as i64 - then as i64;
        let objects = (self.slow.object_heaps.iter().zip(&before.slow.object_heaps))
            .enumerate()
            .map(move |(index, (&now, &then))| (Heap::Objects(index), change(now, then)));
        let same_heaps = self.slow.pool_heaps == before.slow.pool_heaps;
        let pools = self
            .pool_heaps()
            .enumerate()
            .map(move |(index, (name, now))| {
                let mut earlier = before.pool_heaps().skip(if same_heaps { index } else { 0 });
                let then = earlier.find(|&(other, _)| other == name);
                (
                    Heap::Pools(name),
                    change(now, then.map_or(0, |(_, bytes)| bytes)),
                )
            });
        objects.chain(pools)
    }
}
