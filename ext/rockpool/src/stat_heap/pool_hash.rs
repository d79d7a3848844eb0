//! One pool's figures as a Hash.

use once_cell::sync::Lazy;

use super::vm::{Hash, Object};
use super::Wanted;
use crate::pools::{Key, Stats};

const COUNT: usize = Key::ALL.len();

static SYMBOLS: Lazy<[Object; COUNT]> =
    Lazy::new(|| Key::ALL.map(|key| Object::immortal_symbol(key.name())));

#[inline]
pub fn key_named(symbol: Object) -> Option<Key> {
    Some(Key::ALL[SYMBOLS.iter().position(|&known| known == symbol)?])
}

pub fn fill(stats: &Stats, wanted: Wanted) -> Object {
    let mut pairs = [(Object::NIL, Object::NIL); COUNT];
    let mut count = 0;
    for (&symbol, key) in SYMBOLS.iter().zip(Key::ALL) {
        if let Some(value) = stats.get(key) {
            pairs[count] = (symbol, Object::integer(value));
            count += 1;
        }
    }

    let hash = wanted.hash(count);
    let pairs = &pairs[..count];
    if !update_in_place(hash, pairs) {
        for &(key, value) in pairs {
            hash.set(key, value);
        }
        if hash.len() > count {
            drop_absent(hash, stats);
        }
    }
    hash.object()
}

/// Writes only the figures that changed, if the hash has just these keys, in this order.
/// Comparing an entry costs a third of storing it, and most figures of most pools stand still.
fn update_in_place(hash: Hash, pairs: &[(Object, Object)]) -> bool {
    if hash.len() != pairs.len() {
        return false;
    }
    hash.check_frozen();
    let (mut same_keys, mut changed, mut position) = (true, 0u32, 0);
    hash.each(|key, value| {
        if let Some(&(new_key, new_value)) = pairs.get(position) {
            same_keys &= key == new_key;
            changed |= u32::from(value != new_value) << position;
        }
        position += 1;
    });
    while same_keys && changed != 0 {
        let (key, value) = pairs[changed.trailing_zeros() as usize];
        hash.set(key, value);
        changed &= changed - 1;
    }
    same_keys
}

const _: () = assert!(COUNT <= u32::BITS as usize);

/// The hash may have held the figures of another pool.
fn drop_absent(hash: Hash, stats: &Stats) {
    for (&symbol, key) in SYMBOLS.iter().zip(Key::ALL) {
        if stats.get(key).is_none() {
            hash.delete(symbol);
        }
    }
}

pub fn init() {
    Lazy::force(&SYMBOLS);
}
