//! Reading Ruby's collector.

use magnus::rb_sys::AsRawValue;
use magnus::{prelude::*, Error, RHash, Ruby};
use once_cell::sync::OnceCell;
use rb_sys::VALUE;

pub use super::tally::Counts;

/// Keys of `GC.stat` that are known to exist, and the shape of the object heaps.
struct Collector {
    allocated: VALUE,
    freed: VALUE,
    time: VALUE,
    pages: VALUE,
    page_bytes: u64,
    heap_count: usize,
}

/// Empty under a collector, such as MMTk, that keeps other figures.
static COLLECTOR: OnceCell<Collector> = OnceCell::new();

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    let gc = ruby.module_gc();
    let stat: RHash = gc.funcall("stat", ())?;
    let constants: RHash = gc.const_get("INTERNAL_CONSTANTS")?;
    let key = |name: &str| {
        let symbol = ruby.sym_new(name);
        stat.get(symbol).map(|_| symbol.as_raw())
    };
    let (Some(allocated), Some(freed), Some(time), Some(pages), Some(page_bytes)) = (
        key("total_allocated_objects"),
        key("total_freed_objects"),
        key("time"),
        key("heap_eden_pages"),
        constants.lookup(ruby.sym_new("HEAP_PAGE_SIZE"))?,
    ) else {
        return Ok(());
    };
    let heap_count = if cfg!(ruby_lt_3_2) {
        1
    } else {
        gc.funcall::<_, _, RHash>("stat_heap", ())?.len()
    };
    COLLECTOR.get_or_init(|| Collector {
        allocated,
        freed,
        time,
        pages,
        page_bytes,
        heap_count,
    });
    Ok(())
}

/// Whether this collector keeps the figures that we read.
pub fn is_readable() -> bool {
    COLLECTOR.get().is_some()
}

fn stat(key: VALUE) -> u64 {
    // SAFETY: callers hold the GVL. With a key that exists, this neither allocates nor raises.
    unsafe { rb_sys::rb_gc_stat(key) as u64 }
}

impl Counts {
    /// Runs no Ruby code and allocates nothing, so hooks can call it. Needs the GVL.
    pub fn read() -> Self {
        COLLECTOR.get().map_or(Self::ZERO, |collector| Self {
            objects: stat(collector.allocated),
            // SAFETY: reads one counter of the VM.
            collections: unsafe { rb_sys::rb_gc_count() as u64 },
            gc_millis: stat(collector.time),
            freed_objects: stat(collector.freed),
        })
    }
}

/// Pages in use, over all object heaps.
pub fn pages(_held: &Ruby) -> u64 {
    COLLECTOR.get().map_or(0, |collector| stat(collector.pages))
}

/// The bytes of the pages in use in each object heap.
pub fn heap_bytes(ruby: &Ruby) -> Result<Vec<u64>, Error> {
    let Some(collector) = COLLECTOR.get() else {
        return Ok(Vec::new());
    };
    let key = ruby.sym_new("heap_eden_pages");
    let pages_of = |heap: usize| match collector.heap_count {
        1 => Ok(pages(ruby)),
        _ => ruby.module_gc().funcall("stat_heap", (heap, key)),
    };
    (0..collector.heap_count)
        .map(|heap| Ok(pages_of(heap)? * collector.page_bytes))
        .collect()
}

/// Nanoseconds of GC so far.
pub fn nanos(ruby: &Ruby) -> Result<u64, Error> {
    ruby.module_gc().funcall("total_time", ())
}
