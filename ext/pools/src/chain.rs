//! A list that only grows, of records that are never freed, so that any thread can walk it.

use core::ptr::{self, null_mut};

use crate::sync::{AtomicPtr, Ordering};

pub struct Chain<T>(AtomicPtr<T>);

pub trait Chained: Sized + 'static {
    fn rest(&self) -> &Chain<Self>;
}

impl<T: Chained> Chain<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    #[inline]
    pub fn first(&self) -> Option<&'static T> {
        // SAFETY: only `&'static T` is ever stored.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Writers are kept apart by a lock.
    pub fn push(&self, item: &'static T) {
        item.rest()
            .0
            .store(self.0.load(Ordering::Relaxed), Ordering::Relaxed);
        self.0
            .store(ptr::from_ref(item).cast_mut(), Ordering::Release);
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'static T> {
        core::iter::successors(self.first(), |item| item.rest().first())
    }
}
