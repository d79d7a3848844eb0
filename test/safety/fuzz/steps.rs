//! Every input leaves the pools empty, so they all run in one process. `PAGE_KIB` simulates a page size.
#![no_main]

#[path = "../../../ext/pools/tests/support/mod.rs"]
mod support;

use support::model::{Model, Step};
use support::process::System;

fn system() -> System {
    let kib: usize =
        std::env::var("PAGE_KIB").map_or(4, |text| text.parse().expect("PAGE_KIB is a number"));
    System {
        purger: false,
        page_size: kib << 10,
    }
}

libfuzzer_sys::fuzz_target!(init: system().install(), |steps: Vec<Step>| {
    let mut model = Model::new(false);
    model.run(&steps);
    model.finish();
});
