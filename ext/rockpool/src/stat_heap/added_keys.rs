//! `heap_live_slots` and `heap_free_slots`, for the Rubies that count each heap's objects but lack these keys.

use super::vm::{Hash, Object};

pub struct AddedKeys {
    pub live: Object,
    pub free: Object,
    allocated: Object,
    freed: Object,
    eden_slots: Object,
    tomb_slots: Option<Object>,
}

impl AddedKeys {
    /// `None` unless a heap with the keys of `sample` needs the two, and has what they are derived from.
    pub fn for_heaps_like(sample: Hash) -> Option<Self> {
        let present = |name| Some(Object::immortal_symbol(name)).filter(|&key| sample.has_key(key));
        if present("heap_live_slots").is_some() {
            return None;
        }
        Some(AddedKeys {
            live: Object::immortal_symbol("heap_live_slots"),
            free: Object::immortal_symbol("heap_free_slots"),
            allocated: present("total_allocated_objects")?,
            freed: present("total_freed_objects")?,
            eden_slots: present("heap_eden_slots")?,
            tomb_slots: present("heap_tomb_slots"),
        })
    }

    /// Live, then free. As in `GC.stat`, the slots of tomb pages are free. Another Ractor may allocate between two reads.
    pub fn derive(&self, read: impl Fn(Object) -> Object) -> [Object; 2] {
        let read = |key| read(key).to_u64();
        let live = read(self.allocated).saturating_sub(read(self.freed));
        let free = (read(self.eden_slots) + self.tomb_slots.map_or(0, read)).saturating_sub(live);
        [live, free].map(Object::integer)
    }
}
