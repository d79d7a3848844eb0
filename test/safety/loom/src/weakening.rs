//! Shows that the checks can fail: every ordering in the source is made `Relaxed` in turn.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::{catch_unwind, Location};

use crate::protocols::{explore, PROTOCOLS};
use crate::sync::Ordering;

type Site = &'static Location<'static>;

thread_local! {
    static ORDERED: RefCell<BTreeSet<Site>> = const { RefCell::new(BTreeSet::new()) };
    static WEAKENED: Cell<Option<Site>> = const { Cell::new(None) };
}

pub fn in_force(site: Site, order: Ordering) -> Ordering {
    if order != Ordering::Relaxed {
        ORDERED.with_borrow_mut(|sites| sites.insert(site));
    }
    match WEAKENED.get() {
        Some(weakened) if weakened == site => Ordering::Relaxed,
        _ => order,
    }
}

/// On a thread of its own, since a failure leaves loom's state behind.
fn is_caught(site: Site, protocol: fn()) -> bool {
    let attempt = std::thread::spawn(move || {
        WEAKENED.set(Some(site));
        catch_unwind(|| explore(protocol)).is_err()
    });
    attempt.join().unwrap_or(true)
}

#[test]
fn each_protocol_holds_and_fails_once_any_ordering_is_weakened() {
    let reached = PROTOCOLS.map(|(name, protocol)| {
        println!("{name}: {} executions", explore(protocol));
        ORDERED.take()
    });
    let sites: BTreeSet<Site> = reached.iter().flatten().copied().collect();
    for file in ["chain.rs", "counter.rs", "gate.rs", "lock.rs"] {
        assert!(sites.iter().any(|site| site.file().ends_with(file)));
    }

    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let catcher = |site| {
        let mut protocols = PROTOCOLS.into_iter().zip(&reached);
        let found =
            protocols.find(|((_, run), sites)| sites.contains(site) && is_caught(site, *run));
        found.map(|((name, _), _)| name)
    };
    let catchers: Vec<_> = sites
        .into_iter()
        .map(|site| (site, catcher(site)))
        .collect();
    std::panic::set_hook(usual);
    for (site, catcher) in catchers {
        let file = site.file().rsplit('/').next().unwrap_or_default();
        let catcher = catcher.unwrap_or_else(|| panic!("nothing notices a weaker {site}"));
        println!("a weaker {file}:{} is caught by: {catcher}", site.line());
    }
}
