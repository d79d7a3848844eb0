//! `GC.stat_heap`: Ruby's object heaps by index, and our pools by name.
//!
//! A call takes tens of nanoseconds, so it cannot afford `rb_protect`. Ruby's exceptions pass straight through
//! these modules: no function may own a value with a destructor while it calls Ruby, unless inside `protect`.

#[cfg(ruby_gte_3_2)]
mod added_keys;
mod by_name;
mod names;
#[cfg_attr(ruby_lt_3_2, path = "stat_heap/single_heap.rs")]
mod object_heaps;
#[cfg(ruby_gte_3_2)]
mod original;
mod pool_hash;
mod vm;

use magnus::{Error, RModule, Ruby};

use vm::{Hash, Object};

/// What the second argument asks for.
#[derive(Clone, Copy)]
enum Wanted {
    NewHash,
    Refill(Hash),
    Key(Object),
}

impl Wanted {
    /// The hash to fill with this many keys.
    fn hash(self, keys: usize) -> Hash {
        match self {
            Wanted::Refill(hash) => hash,
            _ => Hash::with_capacity(keys),
        }
    }

    fn from_argument(argument: Object) -> Self {
        if argument.is_symbol() {
            Wanted::Key(argument)
        } else if argument.is_nil() {
            Wanted::NewHash
        } else {
            let hash = argument.as_hash();
            Wanted::Refill(hash.unwrap_or_else(|| vm::type_error(c"non-hash or symbol given")))
        }
    }
}

fn stat_heap(name: Object, argument: Object) -> Object {
    if name.is_fixnum() {
        object_heaps::one(name, Wanted::from_argument(argument))
    } else if name.is_nil() {
        list(argument, |heaps| {
            _ = object_heaps::list(heaps, argument.is_nil())
        })
    } else if by_name::is_all(name) {
        list(argument, |heaps| {
            by_name::list(heaps, object_heaps::list(heaps, true))
        })
    } else {
        by_name::one(name, argument)
    }
}

/// The forms that answer with a hash of hashes.
fn list(argument: Object, fill: impl FnOnce(Hash)) -> Object {
    let heaps = match argument.as_hash() {
        Some(hash) => hash,
        None if argument.is_nil() => Hash::new(),
        None => vm::type_error(c"non-hash given"),
    };
    fill(heaps);
    heaps.object()
}

/// Has `read` refill the inner hash under `name`, or make one if there is none yet.
fn update_entry(heaps: Hash, name: Object, read: impl FnOnce(Wanted) -> Object) {
    let entry = heaps.get(name);
    match entry.as_hash() {
        Some(hash) => _ = read(Wanted::Refill(hash)),
        None if entry.is_nil() => heaps.set(name, read(Wanted::NewHash)),
        // Ruby 4.0's own method crashes on this.
        None => vm::type_error(c"non-hash given as the entry of a heap"),
    }
}

#[cold]
fn unknown_key(key: Object) -> ! {
    let describe = |name: &[u8]| format!("unknown key: {}", String::from_utf8_lossy(name));
    vm::argument_error(key.with_text(describe).unwrap_or_default())
}

pub fn init(ruby: &Ruby, _rockpool: RModule) -> Result<(), Error> {
    by_name::init();
    object_heaps::init(ruby)?;
    vm::define_stat_heap(ruby)
}
