//! Lists of pages, linked through their records. A pool's lock guards each.

use core::ptr::{self, null_mut};

use super::Page;
use crate::sync::{AtomicPtr, Ordering};

/// Pages point back at their list, so it must not move while it has any.
pub struct List(AtomicPtr<Page>);

impl List {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// Without the list's lock, only whether there is one means anything.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.load(Ordering::Relaxed).is_null()
    }

    #[inline]
    pub fn first(&self) -> Option<&'static Page> {
        // SAFETY: listed pages are valid under the list's lock.
        unsafe { self.0.load(Ordering::Relaxed).as_ref() }
    }

    #[inline]
    pub fn push(&self, page: &'static Page) {
        attach(&page.next, self.first());
        attach(&self.0, Some(page));
    }

    /// Moves all of `other` to the front, writing to only the pages at the joins.
    pub fn absorb(&self, other: &Self) {
        let Some(first) = other.first() else { return };
        if let Some(present) = self.first() {
            let mut last = first;
            // SAFETY: listed pages are valid under the list's lock.
            while let Some(next) = unsafe { last.next.load(Ordering::Relaxed).as_ref() } {
                last = next;
            }
            attach(&last.next, Some(present));
        }
        attach(&self.0, Some(first));
        other.forget();
    }

    pub fn forget(&self) {
        attach(&self.0, None);
    }
}

#[inline]
fn attach(link: &AtomicPtr<Page>, page: Option<&'static Page>) {
    link.store(
        page.map_or(null_mut(), |page| ptr::from_ref(page).cast_mut()),
        Ordering::Relaxed,
    );
    if let Some(page) = page {
        page.link
            .store(ptr::from_ref(link).cast_mut(), Ordering::Relaxed);
    }
}

impl Page {
    pub fn is_listed(&self) -> bool {
        !self.link.load(Ordering::Relaxed).is_null()
    }

    #[inline]
    pub fn unlist(&self) {
        let (next, link) = (
            self.next.load(Ordering::Relaxed),
            self.link.load(Ordering::Relaxed),
        );
        // SAFETY: both point into the list that the caller has locked.
        unsafe {
            let Some(link_word) = link.as_ref() else {
                return;
            };
            link_word.store(next, Ordering::Relaxed);
            if let Some(next) = next.as_ref() {
                next.link.store(link, Ordering::Relaxed);
            }
        }
        self.link.store(null_mut(), Ordering::Relaxed);
    }
}
