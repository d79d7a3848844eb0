//! Which blocks share an OS page, and so are copied together after a fork.

mod support;

use std::collections::BTreeSet;

use rockpool_pools::{Key, Part, MALLOC_HEAP, MIN_ALIGN};

use support::block::Block;
use support::books::{figure, part_index};
use support::process::System;

#[test]
fn small_zeroed_blocks_have_pages_of_their_own_in_the_same_pool() {
    System::QUIET.run(|| {
        for (size, is_apart) in [(16, true), (512, true), (528, false)] {
            let (mut plain, mut zeroed) = (BTreeSet::new(), BTreeSet::new());
            for _ in 0..1000 {
                let page = |block: Option<Block>| block.unwrap().address / 4096;
                plain.insert(page(Block::allocate(MALLOC_HEAP, size, MIN_ALIGN)));
                zeroed.insert(page(Block::allocate_zeroed(MALLOC_HEAP, size, MIN_ALIGN)));
            }
            assert_eq!(plain.is_disjoint(&zeroed), is_apart, "{size} bytes");
            let pool = Part::Pool(part_index(size) as u32);
            assert_eq!(figure(MALLOC_HEAP, pool, Key::LiveSlots), 2000);
        }
    });
}
