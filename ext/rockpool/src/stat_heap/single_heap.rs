//! Ruby 3.1's one object heap, read from `GC.stat`.

use magnus::{prelude::*, Error, RHash, Ruby};
use once_cell::sync::OnceCell;

use super::vm::{self, Hash, Object};
use super::{unknown_key, update_entry, Wanted};

/// Eden and tomb slots are missing: pages differ in their number of slots, and Ruby tells only the sum.
const KEYS: [&str; 12] = [
    "slot_size",
    "heap_allocatable_pages",
    "heap_eden_pages",
    "heap_tomb_pages",
    "heap_available_slots",
    "heap_live_slots",
    "heap_free_slots",
    "heap_final_slots",
    "total_allocated_pages",
    "total_freed_pages",
    "total_allocated_objects",
    "total_freed_objects",
];

static HEAP: OnceCell<SingleHeap> = OnceCell::new();

struct SingleHeap {
    keys: [Object; KEYS.len()],
    slot_size: u64,
}

impl SingleHeap {
    fn value(&self, key: Object) -> Object {
        Object::integer(if key == self.keys[0] {
            self.slot_size
        } else {
            vm::gc_stat(key)
        })
    }
}

pub fn one(index: Object, wanted: Wanted) -> Object {
    let heap = HEAP.get().expect("set before the method is defined");
    if index.to_int() != 0 {
        vm::argument_error("size pool index out of range".into());
    }
    match wanted {
        Wanted::Key(key) if heap.keys.contains(&key) => heap.value(key),
        Wanted::Key(key) => unknown_key(key),
        _ => {
            // All are read first, since growing the hash may start the collector.
            let pairs = heap.keys.map(|key| (key, heap.value(key)));
            let hash = wanted.hash(pairs.len());
            for (key, value) in pairs {
                hash.set(key, value);
            }
            hash.object()
        }
    }
}

/// Answers with the number of entries.
pub fn list(into: Hash, _always_add: bool) -> usize {
    let index = Object::integer(0);
    update_entry(into, index, |wanted| one(index, wanted));
    1
}

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    let constants: RHash = ruby.module_gc().const_get("INTERNAL_CONSTANTS")?;
    let slot_size = constants.fetch(ruby.to_symbol("RVALUE_SIZE"))?;
    let keys = KEYS.map(Object::immortal_symbol);
    HEAP.get_or_init(|| SingleHeap { keys, slot_size });
    Ok(())
}
