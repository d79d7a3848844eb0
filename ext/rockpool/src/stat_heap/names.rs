//! The names of our pools: `<heap>_<slot size>`, `<heap>_large`, and `<heap>` for their sum.

use std::cell::Cell;
use std::fmt::Write;

use crate::pools::{self, HeapId, Part};

/// The open heaps, as of one version of the allocator's list.
#[derive(Default)]
pub struct Names {
    version: Option<u64>,
    pub heaps: Vec<(HeapId, String)>,
    /// Where pool names are spelled, so that listing them does not allocate.
    pub spelling: String,
}

impl Names {
    /// Lends the current list. Each thread keeps a copy, so that Ractors need no lock and a fork strands none.
    pub fn with<T>(work: impl FnOnce(&mut Names) -> T) -> T {
        let mut names = swap_kept(None).unwrap_or_default();
        let version = Some(pools::heaps_version());
        if names.version != version {
            (names.version, names.heaps) = (version, pools::heaps());
        }
        let result = work(&mut names);
        swap_kept(Some(names));
        result
    }

    pub fn find(&self, name: &[u8], slot_sizes: &[u32]) -> Option<(HeapId, Part)> {
        let heap = |name: &[u8]| {
            self.heaps
                .iter()
                .find(|(_, open)| open.as_bytes() == name)
                .map(|&(id, _)| id)
        };
        rockpool_abi::names::find(name, slot_sizes, heap)
    }
}

/// Not inlined: Ruby code that runs between two swaps may move its thread to another native one.
#[inline(never)]
fn swap_kept(names: Option<Box<Names>>) -> Option<Box<Names>> {
    thread_local!(static KEPT: Cell<Option<Box<Names>>> = const { Cell::new(None) });
    KEPT.try_with(|kept| kept.replace(names)).ok().flatten()
}

/// Every pool of a heap, with its slot size if it has one.
pub fn parts(slot_sizes: &[u32]) -> impl Iterator<Item = (Part, Option<u32>)> + '_ {
    let pools = slot_sizes
        .iter()
        .zip(0..)
        .map(|(&size, index)| (Part::Pool(index), Some(size)));
    pools.chain([(Part::Large, None)])
}

pub fn spell<'a>(into: &'a mut String, heap: &str, slot_size: Option<u32>) -> &'a str {
    into.clear();
    // Writing to a String cannot fail.
    _ = match slot_size {
        Some(size) => write!(into, "{heap}_{size}"),
        None => write!(into, "{heap}_large"),
    };
    into
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: [u32; 3] = [16, 64, 1024];

    fn find(name: &str) -> Option<(HeapId, Part)> {
        let heaps = vec![
            (0, "malloc".into()),
            (7, "image_cache".into()),
            (9, "v_2".into()),
        ];
        Names {
            heaps,
            ..Names::default()
        }
        .find(name.as_bytes(), &SIZES)
    }

    #[test]
    fn finds_every_name_that_it_spells() {
        for (part, size) in parts(&SIZES) {
            assert_eq!(
                find(spell(&mut String::new(), "image_cache", size)),
                Some((7, part))
            );
        }
    }

    #[test]
    fn a_heaps_own_name_is_its_sum() {
        assert_eq!(find("image_cache"), Some((7, Part::Sum)));
        assert_eq!(find("v_2"), Some((9, Part::Sum)));
    }

    #[test]
    fn a_pool_has_only_one_name() {
        for suffix in [
            "_",
            "_064",
            "_+64",
            "_65",
            "_64 ",
            "_4294967360",
            "_Large",
            "64",
        ] {
            assert_eq!(find(&format!("malloc{suffix}")), None, "{suffix}");
        }
        assert_eq!(find("_64"), None);
        assert_eq!(find(""), None);
    }
}
