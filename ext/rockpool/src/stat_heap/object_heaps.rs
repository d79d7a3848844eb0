//! Ruby's object heaps, from Ruby 3.2: all that Ruby's own method says, and the added keys.

use magnus::{Error, Ruby};
use once_cell::sync::OnceCell;

use super::added_keys::AddedKeys;
use super::original::Original;
use super::vm::{self, Hash, Object};
use super::{update_entry, Wanted};

static HEAPS: OnceCell<ObjectHeaps> = OnceCell::new();

struct ObjectHeaps {
    original: Original,
    count: usize,
    own_keys: usize,
    added: Option<AddedKeys>,
}

impl ObjectHeaps {
    /// Ruby's own tests expect a hash that it filled to change only in the keys that it knows. So, unless
    /// `always_add`, the caller's hash gets the added keys only if it is already larger than Ruby makes it.
    fn read(&self, index: Object, wanted: Wanted, always_add: bool) -> Object {
        let own = |argument| self.original.call(index, argument);
        match (wanted, &self.added) {
            (Wanted::Key(key), Some(added)) if key == added.live => added.derive(own)[0],
            (Wanted::Key(key), Some(added)) if key == added.free => added.derive(own)[1],
            (Wanted::Key(key), _) => own(key),
            (_, added) => {
                let hash = wanted.hash(self.own_keys + 2 * usize::from(added.is_some()));
                own(hash.object());
                if let Some(added) = added
                    .as_ref()
                    .filter(|_| always_add || hash.len() > self.own_keys)
                {
                    let [live, free] = added.derive(own);
                    hash.set(added.live, live);
                    hash.set(added.free, free);
                }
                hash.object()
            }
        }
    }
}

fn heaps() -> &'static ObjectHeaps {
    HEAPS.get().expect("set before the method is defined")
}

pub fn one(index: Object, wanted: Wanted) -> Object {
    heaps().read(index, wanted, matches!(wanted, Wanted::NewHash))
}

/// Answers with the number of entries.
pub fn list(into: Hash, always_add: bool) -> usize {
    let heaps = heaps();
    for index in (0..heaps.count as u64).map(Object::integer) {
        update_entry(into, index, |wanted| heaps.read(index, wanted, always_add));
    }
    heaps.count
}

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    let original = Original::set_aside(ruby)?;
    let mut heaps = ObjectHeaps {
        original,
        count: 0,
        own_keys: 0,
        added: None,
    };
    // A collector other than Ruby's default may have no heaps to list.
    vm::guarded(|| {
        let all = heaps.original.call(Object::NIL, Object::NIL).as_hash();
        let Some((all, first)) =
            all.and_then(|all| Some((all, all.get(Object::integer(0)).as_hash()?)))
        else {
            return;
        };
        heaps.count = all.len();
        heaps.own_keys = first.len();
        heaps.added = AddedKeys::for_heaps_like(first);
    })?;
    HEAPS.get_or_init(|| heaps);
    Ok(())
}
