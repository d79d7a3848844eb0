//! A variable-width pool allocator that takes its memory from the OS and never calls malloc.
//!
//! Each layer uses only those below it, apart from the records, which are a heap themselves:
//!
//! | Layer | Modules |
//! |---|---|
//! | What callers use | `fast`, `blocks`, `resizing`, `names`, `stats`, `census`, `fork`, `settings` |
//! | Giving memory back | `purger`, `decay`, `purge`, `holes`, `draining` |
//! | Each thread | `thread`, `cache`, `bin`, `shelf`, `meter`, `pace`, `sampling`, `gate`, `tls` |
//! | Each heap | `heap`, `shards`, `pool`, `sealing`, `paging`, `page`, `large`, `records` |
//! | Address space | `space`, `runs`, `window`, `entry` |
//! | Plumbing | `os`, `lock`, `counter`, `chain`, `field`, `sync` |

#![cfg_attr(not(test), no_std)]

mod bin;
mod blocks;
mod cache;
mod census;
mod chain;
mod checks;
mod classes;
mod counter;
mod decay;
mod draining;
mod entry;
mod fast;
mod field;
pub mod figures;
mod fork;
mod gate;
mod heap;
mod holes;
mod large;
mod lock;
mod meter;
mod misuse;
mod names;
mod os;
mod pace;
mod page;
mod paging;
mod pool;
mod purge;
mod purger;
mod records;
mod resizing;
mod runs;
mod sampling;
mod sealing;
mod settings;
mod shards;
mod shelf;
mod space;
mod stats;
mod sync;
mod thread;
mod tls;
mod uncached;
mod window;

pub use blocks::{allocate, allocate_zeroed, free, Foreign};
pub use census::{census_chunk, chunk_count, regions};
pub use classes::{MAX_SLOT_SIZE, MIN_ALIGN, SIZES, SLOT_SIZES};
pub use fast::{
    fits, try_allocate, try_allocate_aligned, try_allocate_zeroed, try_free, try_free_in_any_heap,
    usable_size,
};
pub use figures::*;
pub use fork::{after_fork_in_child, after_fork_in_parent, before_fork};
pub use misuse::abort;
pub use names::{clear, close, heap_id_limit, heaps_version, name_of, open};
pub use names::{Name, OpenError, MAX_NAMED_HEAPS, MAX_NAME_BYTES};
#[cfg(feature = "checking")]
pub use os::faults;
pub use os::{on_fork, page_size, report, set_errno};
pub use purge::trim;
pub use resizing::resize;
pub use sampling::set_sampler;
pub use settings::configure;
pub use stats::{stat, stats, totals};
pub use thread::{totals as thread_totals, unmetered};
pub use window::owns;

const _: () = assert!(usize::BITS == 64, "the pools need a 64-bit address space");
