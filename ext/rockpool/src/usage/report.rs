//! `Rockpool::Usage`: the figures of a span.

use magnus::value::Opaque;
use magnus::{gc::Marker, method, prelude::*, DataTypeFunctions, TypedData};
use magnus::{Error, RHash, RModule, Ruby, Value};

use super::snapshot::{Heap, Snapshot};
use super::span::Span;
use super::tally::{Counts, Malloc};
use super::{gc, threads::Thread};
use crate::pools;

const NANOS_PER_MILLI: u64 = 1_000_000;

#[derive(TypedData)]
#[magnus(class = "Rockpool::Usage", free_immediately, mark, size, wb_protected)]
pub struct Usage {
    value: Opaque<Value>,
    /// `None` where it cannot be told apart from other work's.
    ruby: Option<Counts>,
    malloc: Option<Malloc>,
    /// `None` if we lost track of the span.
    before: Option<Snapshot>,
    after: Snapshot,
}

impl DataTypeFunctions for Usage {
    fn mark(&self, marker: &Marker) {
        marker.mark(self.value);
    }
}

fn millis(nanos: u64) -> f64 {
    nanos as f64 / NANOS_PER_MILLI as f64
}

impl Usage {
    pub fn new(span: Option<&Span>, after: Snapshot, value: Value) -> Self {
        let own = span.filter(|_| Thread::are_told_apart());
        let ruby = own.and_then(|span| {
            let state = span.state.borrow();
            let one_ractor = after.solitude.is_some() && after.solitude == span.before.solitude;
            (one_ractor && gc::is_readable() && !state.mixed).then_some(state.tally.ruby)
        });
        let malloc = own.filter(|_| pools::serves_malloc());
        Self {
            value: value.into(),
            ruby,
            malloc: malloc.map(|span| span.state.borrow().tally.malloc),
            before: span.map(|span| span.before.clone()),
            after,
        }
    }

    fn value(ruby: &Ruby, usage: &Self) -> Value {
        ruby.get_inner(usage.value)
    }

    fn objects(&self) -> Option<u64> {
        self.ruby.map(|own| own.objects)
    }

    fn malloc_bytes(&self) -> Option<u64> {
        self.malloc.map(|own| own.bytes)
    }

    fn malloc_count(&self) -> Option<u64> {
        self.malloc.map(|own| own.count)
    }

    fn process_counts(&self) -> Option<Counts> {
        let before = self.before.as_ref().filter(|_| gc::is_readable())?;
        Some(self.after.counts - before.counts)
    }

    fn process_objects(&self) -> Option<u64> {
        self.process_counts().map(|all| all.objects)
    }

    fn process_gc_nanos(&self) -> Option<u64> {
        Some(
            self.after
                .gc_nanos()
                .saturating_sub(self.before.as_ref()?.gc_nanos()),
        )
    }

    /// If nobody collected, then neither did this work, whoever else ran.
    fn gc_count(&self) -> Option<u64> {
        let nobody = || Some(self.process_counts()?.collections).filter(|&all| all == 0);
        self.ruby.map(|own| own.collections).or_else(nobody)
    }

    /// Exact if the GC work was all or none of it this code's. If shared, in whole milliseconds.
    fn gc_nanos(&self) -> Option<u64> {
        let (all, all_nanos) = (self.process_counts()?, self.process_gc_nanos()?);
        let Some(own) = self.ruby else {
            return (all_nanos == 0).then_some(0);
        };
        Some(match own.gc_activity() {
            0 => 0,
            activity if activity >= all.gc_activity() => all_nanos,
            _ => all_nanos.min(own.gc_millis * NANOS_PER_MILLI),
        })
    }

    fn gc_time(&self) -> Option<f64> {
        self.gc_nanos().map(millis)
    }

    fn gc_wait_time(&self) -> Option<f64> {
        Some(millis(self.process_gc_nanos()? - self.gc_nanos()?))
    }

    fn process_gc_time(&self) -> Option<f64> {
        self.process_gc_nanos().map(millis)
    }

    fn process_growth(&self) -> Option<i64> {
        let growth = self.after.growth_since(self.before.as_ref()?);
        Some(growth.map(|(_, bytes)| bytes).sum())
    }

    fn process_heap_growth(ruby: &Ruby, usage: &Self) -> Result<Option<RHash>, Error> {
        let Some(before) = &usage.before else {
            return Ok(None);
        };
        let growth = ruby.hash_new();
        for (heap, bytes) in usage.after.growth_since(before) {
            match heap {
                Heap::Objects(index) => growth.aset(index, bytes)?,
                Heap::Pools(name) => growth.aset(ruby.to_symbol(name), bytes)?,
            }
        }
        Ok(Some(growth))
    }
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let class = rockpool.define_class("Usage", ruby.class_object())?;
    Usage::class(ruby);
    macro_rules! readers {
        ($($name:ident),*) => {
            $(class.define_method(stringify!($name), method!(Usage::$name, 0))?;)*
        };
    }
    readers!(value, objects, malloc_bytes, malloc_count);
    readers!(gc_count, gc_time, gc_wait_time);
    readers!(process_objects, process_gc_time);
    readers!(process_growth, process_heap_growth);
    Ok(())
}
