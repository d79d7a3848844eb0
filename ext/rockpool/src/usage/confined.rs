//! State that the GVL guards.

use std::cell::RefCell;
use std::ops::Deref;

/// A value that only the threads of one Ractor use, each while it holds that Ractor's GVL.
///
/// No borrow lasts across a call into Ruby, which could hand the GVL on. The last owner may drop
/// the value anywhere, as a sweep in another Ractor does.
#[derive(Default)]
pub struct Confined<T>(RefCell<T>);

// SAFETY: the GVL serialises all use, as a mutex would, so `T` need only be `Send`.
unsafe impl<T: Send> Sync for Confined<T> {}

impl<T> Confined<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }
}

impl<T> Deref for Confined<T> {
    type Target = RefCell<T>;

    fn deref(&self) -> &RefCell<T> {
        &self.0
    }
}
