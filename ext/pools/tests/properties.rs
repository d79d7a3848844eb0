//! Seeded sequences of calls, checked against the model. `SEED` picks others; `SCALE` runs more.

mod support;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use support::model::{Model, Size, Step};
use support::process::{scale, System};

fn size() -> impl Strategy<Value = Size> {
    prop_oneof![
        40 => any::<u8>().prop_map(Size::Tiny),
        40 => any::<u16>().prop_map(Size::Small),
        40 => any::<(u8, i8)>().prop_map(|(pool, beside)| Size::Edge(pool, beside)),
        25 => any::<u16>().prop_map(Size::Large),
        1 => any::<i8>().prop_map(Size::Huge),
        3 => any::<u8>().prop_map(Size::Impossible),
    ]
}

fn allocation() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (any::<(u8, bool)>(), size())
            .prop_map(|((heap, zeroed), size)| Step::Allocate { heap, size, zeroed }),
        2 => (any::<(u8, bool, u8)>(), size())
            .prop_map(|((heap, zeroed, shift), size)| Step::Align { heap, size, zeroed, shift }),
        1 => (any::<(u8, u16)>(), size())
            .prop_map(|((heap, count), size)| Step::AllocateMany { heap, size, count }),
        2 => (any::<u16>(), size()).prop_map(|(block, size)| Step::Resize { block, size }),
        2 => any::<(u16, u16)>().prop_map(|(block, by)| Step::Grow { block, by }),
    ]
}

fn release() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => any::<u16>().prop_map(|block| Step::Free { block }),
        6 => any::<(u16, u16, u8)>()
            .prop_map(|(from, count, leave_one_in)| Step::Thin { from, count, leave_one_in }),
        1 => any::<u8>().prop_map(|heap| Step::Clear { heap }),
        1 => any::<u8>().prop_map(|heap| Step::Close { heap }),
        4 => Just(Step::Trim),
    ]
}

fn step(failures: u32) -> impl Strategy<Value = Step> {
    prop_oneof![
        60 => allocation(),
        36 => release(),
        3 => Just(Step::Audit),
        2 => any::<u8>().prop_map(|steps| Step::Thread { steps }),
        1 => any::<u8>().prop_map(|steps| Step::Fork { steps }),
        1 => Just(Step::Seal),
        failures => any::<(u8, u16)>().prop_map(|(call, pattern)| Step::Fail { call, pattern }),
    ]
}

fn check(purger: bool, failures: u32) {
    let seed: u64 = std::env::var("SEED").map_or(1, |text| text.parse().expect("SEED is a number"));
    let mut runner = TestRunner::new(Config {
        cases: 24 * scale(),
        rng_seed: RngSeed::Fixed(seed * 100 + u64::from(failures + u32::from(purger))),
        max_shrink_time: 15_000,
        max_shrink_iters: 10_000,
        failure_persistence: None,
        ..Config::default()
    });
    let cases = (
        prop::sample::select(System::PAGE_SIZES),
        prop::collection::vec(step(failures), 0..200),
    );
    let outcome = runner.run(&cases, |(page_size, steps)| {
        let test = || {
            let mut model = Model::new(purger);
            model.run(&steps);
            model.finish();
        };
        System { purger, page_size }
            .attempt(test)
            .map_err(TestCaseError::fail)
    });
    outcome.unwrap_or_else(|fault| panic!("with SEED={seed}: {fault:?}"));
}

#[test]
fn the_pools_match_the_model() {
    check(false, 0);
}

#[test]
fn the_pools_match_the_model_beside_the_purger() {
    check(true, 0);
}

#[cfg(feature = "checking")]
#[test]
fn the_pools_match_the_model_while_os_calls_fail() {
    check(false, 10);
    check(true, 10);
}
