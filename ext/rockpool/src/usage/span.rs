//! One piece of work that is being measured.

use std::sync::Arc;

use super::{confined::Confined, snapshot::Snapshot, tally::Tally};

pub struct Span {
    pub before: Snapshot,
    /// A request or job, rather than a block.
    pub is_work: bool,
    pub state: Confined<State>,
}

#[derive(Default)]
pub struct State {
    pub tally: Tally,
    /// Ruby's counts in the tally may include another thread's.
    pub mixed: bool,
    pub closed: bool,
    pub endpoint: Option<Box<[u8]>>,
}

impl Span {
    pub fn block(before: Snapshot) -> Arc<Self> {
        Self::new(before, false)
    }

    pub fn work(before: Snapshot) -> Arc<Self> {
        Self::new(before, true)
    }

    fn new(before: Snapshot, is_work: bool) -> Arc<Self> {
        Arc::new(Self {
            before,
            is_work,
            state: Confined::default(),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.state.borrow().closed
    }

    pub fn close(&self) {
        self.state.borrow_mut().closed = true;
    }
}
