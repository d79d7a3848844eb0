//! Our pools and heaps, which are asked for by name.

use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

use super::names::{self, Names};
use super::pool_hash::{self, fill};
use super::vm::{self, Hash, Object};
use super::{unknown_key, update_entry, Wanted};
use crate::pools::{self, HeapId, Key, Part, MALLOC_HEAP};

static ALL: Lazy<Object> = Lazy::new(|| Object::immortal_symbol("all"));

/// Malloc's pools never change, so their names need no parsing or spelling. Empty without the allocator.
#[derive(Default)]
struct MallocNames {
    in_order: Vec<(Object, Part)>,
    by_symbol: FxHashMap<Object, Part>,
}

static MALLOC: Lazy<MallocNames> = Lazy::new(|| {
    if !pools::serves_malloc() {
        return MallocNames::default();
    }
    let symbol = |size| Object::immortal_symbol(names::spell(&mut String::new(), "malloc", size));
    let parts = names::parts(pools::slot_sizes());
    let in_order: Vec<_> = parts.map(|(part, size)| (symbol(size), part)).collect();
    let sum = (Object::immortal_symbol("malloc"), Part::Sum);
    let by_symbol = in_order.iter().copied().chain([sum]).collect();
    MallocNames {
        in_order,
        by_symbol,
    }
});

pub fn is_all(name: Object) -> bool {
    name == *ALL || name.is_string() && name.with_text(|text| text == b"all") == Some(true)
}

fn find(name: Object) -> Option<(HeapId, Part)> {
    match MALLOC.by_symbol.get(&name) {
        Some(&part) => Some((MALLOC_HEAP, part)),
        None => find_by_text(name),
    }
}

#[inline(never)]
fn find_by_text(name: Object) -> Option<(HeapId, Part)> {
    name.with_text(|text| Names::with(|names| names.find(text, pools::slot_sizes())))
        .unwrap_or_else(|| {
            vm::type_error(
                c"heap_name must be nil or an Integer, or a Symbol or String that names a pool",
            )
        })
}

pub fn one(name: Object, argument: Object) -> Object {
    let found = find(name);
    let wanted = Wanted::from_argument(argument);
    let answer = found.and_then(|(heap, part)| match wanted {
        Wanted::Key(key) => figure(heap, part, key),
        _ => pools::stats(heap, part).map(|stats| fill(&stats, wanted)),
    });
    answer
        .unwrap_or_else(|| vm::argument_error(name.with_text(explain_unknown).unwrap_or_default()))
}

/// `None` if the heap has just been closed.
fn figure(heap: HeapId, part: Part, symbol: Object) -> Option<Object> {
    let key = pool_hash::key_named(symbol).unwrap_or_else(|| unknown_key(symbol));
    let value = pools::stat(heap, part, key);
    if value.is_none() && pools::stats(heap, part).is_some() {
        vm::argument_error(format!(
            "unknown key: {} (only a pool of one slot size has it)",
            key.name()
        ));
    }
    value.map(Object::integer)
}

/// A named heap uses few of the slot sizes, so only the pools that it has used are listed.
fn is_listed(heap: HeapId, part: Part) -> bool {
    heap == MALLOC_HEAP
        || pools::stat(heap, part, Key::TotalAllocatedPages).is_some_and(|pages| pages > 0)
}

/// Adds every pool to `into`, which has `entries` of Ruby's.
pub fn list(into: Hash, mut entries: usize) {
    let slot_sizes = pools::slot_sizes();
    let outcome = Names::with(|names| {
        vm::guarded(|| {
            let mut add = |name, heap, part| {
                if let Some(stats) = pools::stats(heap, part) {
                    update_entry(into, name, |wanted| fill(&stats, wanted));
                    entries += 1;
                }
            };
            for &(name, part) in &MALLOC.in_order {
                add(name, MALLOC_HEAP, part);
            }
            for (heap, heap_name) in names.heaps.iter().filter(|(heap, _)| *heap != MALLOC_HEAP) {
                for (part, slot_size) in
                    names::parts(slot_sizes).filter(|&(part, _)| is_listed(*heap, part))
                {
                    add(
                        Object::symbol(names::spell(&mut names.spelling, heap_name, slot_size)),
                        *heap,
                        part,
                    );
                }
            }
            if into.len() > entries {
                drop_closed_pools(into, names, slot_sizes);
            }
        })
    });
    outcome.unwrap_or_else(|error| vm::resume(error));
}

/// Left in a refilled hash, they would count towards its sums for ever.
fn drop_closed_pools(from: Hash, names: &Names, slot_sizes: &[u32]) {
    let is_closed = |name: &[u8]| {
        let listed = names
            .find(name, slot_sizes)
            .is_some_and(|(heap, part)| is_listed(heap, part));
        !listed && rockpool_abi::names::split(name, slot_sizes).is_some()
    };
    from.each(|name, entry| {
        if name.is_symbol() && entry.as_hash().is_some() && name.with_text(is_closed) == Some(true)
        {
            from.delete(name);
        }
    });
}

#[cold]
fn explain_unknown(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    if !pools::serves_malloc() && (name == "malloc" || name.starts_with("malloc_")) {
        return format!(
            "no heap {name:?}: Rockpool does not serve this process's malloc; start it with `rockpool exec`, \
             or require \"rockpool/boot\" first (Linux with glibc only)"
        );
    }
    format!("unknown heap or pool: {name:?}; GC.stat_heap(:all) lists the pools")
}

/// Interns the symbols now: a Ractor that waited for another to do so could hold up the collector for ever.
pub fn init() {
    Lazy::force(&ALL);
    Lazy::force(&MALLOC);
    pool_hash::init();
}
