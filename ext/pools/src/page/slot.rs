//! A slot on its way between its page, a cache and the program.

use super::Page;
use crate::classes::slot_starting_at;
use crate::entry::PageEntry;
use crate::sync::AtomicU8;

/// A slot outside its page, with what it takes to find its state: `record << 16 | index`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Slot {
    pub address: usize,
    pub(super) ticket: usize,
}

impl Slot {
    /// Marks the bottom of a stack. Nothing may be asked of it but its address.
    pub const NONE: Self = Self {
        address: 0,
        ticket: 0,
    };

    /// The slot that starts at `address`, whose map entry is `entry`.
    ///
    /// # Safety
    /// The page must not be released meanwhile, which a live block in it ensures.
    #[inline(always)]
    pub unsafe fn at(address: usize, entry: PageEntry) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::dividing_by(entry.class().shape().reciprocal, address, entry) }
    }

    /// # Safety
    /// As for [`Slot::at`]; `reciprocal` must be that of the entry's class.
    #[inline(always)]
    pub unsafe fn dividing_by(reciprocal: u32, address: usize, entry: PageEntry) -> Option<Self> {
        let index = slot_starting_at(entry.offset_of(address), reciprocal)?;
        Some(Self {
            address,
            ticket: entry.record() << 16 | index,
        })
    }

    #[inline(always)]
    pub fn page(self) -> &'static Page {
        // SAFETY: a page is not released while a slot of it is out.
        unsafe { &*((self.ticket >> 16) as *const Page) }
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        usize::from(self.ticket as u16)
    }

    #[inline(always)]
    pub fn state(self) -> &'static AtomicU8 {
        // SAFETY: the record has a state for each index, and one for the page's tail.
        unsafe { &*(((self.ticket >> 16) + size_of::<Page>() + self.index()) as *const AtomicU8) }
    }
}
