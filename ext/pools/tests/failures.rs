//! Each call to the OS fails in turn: nothing is lost or corrupted, and the next call works.
#![cfg(feature = "checking")]

mod support;

use std::time::Duration;

use rockpool_pools::faults::{self, Call};
use rockpool_pools::{self as pools, MALLOC_HEAP, MIN_ALIGN};

use support::block::Block;
use support::model::{Model, Size, Step, CALLS};
use support::process::{eventually, scale, System};

const MALLOC: u8 = 7;

/// Makes every kind of call at least once.
#[rustfmt::skip]
const TOUR: &[Step] = &[
    Step::AllocateMany { heap: MALLOC, size: Size::Small(4000), count: 200 },
    Step::Allocate { heap: 0, size: Size::Large(u16::MAX), zeroed: true },
    Step::Resize { block: 200, size: Size::Huge(0) },
    Step::Align { heap: MALLOC, size: Size::Tiny(1), zeroed: true, shift: 22 },
    Step::Thin { from: 0, count: 200, leave_one_in: 9 },
    Step::Seal,
    Step::Allocate { heap: MALLOC, size: Size::Tiny(1), zeroed: false },
    Step::Thread { steps: 2 },
    Step::AllocateMany { heap: 1, size: Size::Tiny(200), count: 500 },
    Step::Trim,
    Step::AllocateMany { heap: MALLOC, size: Size::Small(4000), count: 40 },
    Step::Clear { heap: 0 },
    Step::Allocate { heap: MALLOC, size: Size::Huge(-20), zeroed: true },
    Step::Thread { steps: 1 },
    Step::Trim,
    Step::Thin { from: 0, count: u16::MAX, leave_one_in: 0 },
    Step::Trim,
];

/// Answers whether a call was made to fail.
fn tour(call: Call, pattern: u64, page_size: usize) -> bool {
    const UNSTRUCK: &str = "no call failed";
    let purger = call == Call::Spawn;
    let outcome = System { purger, page_size }.attempt(|| {
        faults::fail(call, pattern);
        let mut model = Model::new(purger);
        model.run(TOUR);
        model.finish();
        assert!(faults::strikes_so_far() > 0, "{UNSTRUCK}");
    });
    match outcome {
        Err(fault) if !fault.contains(UNSTRUCK) => {
            panic!("{call:?} failing as {pattern:#b}, on pages of {page_size}: {fault}")
        }
        _ => outcome.is_ok(),
    }
}

#[test]
fn each_call_fails_once_in_turn() {
    for call in CALLS {
        // The later attempts of the commonest calls repeat the earlier ones.
        let attempts = if call == Call::Map {
            63
        } else {
            63.min(4 * scale())
        };
        let struck = (0..attempts).take_while(|attempt| tour(call, 1 << attempt, 4096));
        assert!(struck.count() > 0, "the tour never makes {call:?}");
    }
}

#[test]
fn each_call_fails_for_good() {
    for (call, &page_size) in CALLS.into_iter().zip(System::PAGE_SIZES.iter().cycle()) {
        assert!(tour(call, u64::MAX, page_size), "{call:?}");
        tour(call, u64::MAX << 4, page_size);
    }
}

#[test]
fn the_purger_falls_asleep_when_the_kernel_takes_nothing_back() {
    System::PURGING.run(|| {
        faults::fail(Call::Discard, u64::MAX);
        let allocate = |_| Block::allocate(MALLOC_HEAP, 4096, MIN_ALIGN);
        let mut blocks: Vec<_> = (0..4000).map(allocate).collect();
        // Some of a page's slots are freed between two of the purger's visits.
        for first in 1..8 {
            let some = blocks.iter_mut().skip(first).step_by(8);
            some.filter_map(Option::take).for_each(Block::free);
            std::thread::sleep(Duration::from_millis(1));
        }
        eventually(|| {
            let before = pools::totals().purger_wakeups;
            std::thread::sleep(Duration::from_millis(300));
            ensure!(faults::strikes_so_far(), >, 0);
            ensure!(pools::totals().purger_wakeups, ==, before);
            Ok(())
        });
    });
}
