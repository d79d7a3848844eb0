//! One word of the page map, which says what a 4 KiB unit is used for.
//!
//! ```text
//!                63               22 21    16 15    8 7   4 3    2  0
//! Page, each     | record address   | offset | class | pass      | 1 |
//! Large, first   | units                     | heap        |sampl| 2 |
//! Large, second  | units known to be untouched             |     | 0 |
//! Shelved, first | the next shelved block                  |     | 0 |
//! Free, only     | previous (30 bits) | next (30 bits)     |warm | 3 |
//! Free, first    | previous           | next               |warm | 4 |
//! Free, 2nd+last | units                                   |warm | 5 |
//! ```
//! Every other entry is zero, so a stale or made-up pointer never looks like a block.

use crate::classes::Class;
use crate::figures::HeapId;
use crate::window::{Unit, UNIT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry(pub u64);

const KIND: u64 = 7;
const PAGE: u64 = 1;
const LARGE: u64 = 2;
const FREE_ONLY: u64 = 3;
const FREE_FIRST: u64 = 4;
const FREE_LENGTH: u64 = 5;
const WARM: u64 = 8;
const SAMPLED: u64 = 8;

/// The pass of pages that the malloc fast path must leave alone.
pub const NO_PASS: u8 = PAGE as u8;

/// The pass of the malloc pages made in this epoch. It repeats, which at worst unseals a slot.
pub fn pass_for(epoch: u32) -> u8 {
    NO_PASS | ((epoch % 31 + 1) as u8) << 3
}

/// An entry that belongs to a pool's page.
#[derive(Clone, Copy)]
pub struct PageEntry(u64);

#[derive(Clone, Copy)]
pub struct LargeEntry {
    pub units: u32,
    pub heap: HeapId,
    pub is_sampled: bool,
}

#[derive(Clone, Copy)]
pub struct Links {
    pub previous: Unit,
    pub next: Unit,
}

impl Entry {
    pub const NONE: Self = Self(0);

    pub fn page(record: usize, offset: u32, class: Class, pass: u8) -> Self {
        debug_assert!(record % 64 == 0 && record >> 48 == 0);
        Self(
            (record as u64 | u64::from(offset)) << 16
                | (class.index() as u64) << 8
                | u64::from(pass),
        )
    }

    #[inline(always)]
    pub fn pass(self) -> u8 {
        self.0 as u8
    }

    #[inline(always)]
    pub fn as_page(self) -> Option<PageEntry> {
        (self.0 & KIND == PAGE).then_some(PageEntry(self.0))
    }

    /// # Safety
    /// [`Entry::pass`] must equal a value of [`pass_for`].
    #[inline(always)]
    pub unsafe fn assume_page(self) -> PageEntry {
        PageEntry(self.0)
    }

    pub fn large(
        LargeEntry {
            units,
            heap,
            is_sampled,
        }: LargeEntry,
    ) -> Self {
        Self(
            u64::from(units) << 16
                | u64::from(heap) << 4
                | if is_sampled { SAMPLED } else { 0 }
                | LARGE,
        )
    }

    #[inline]
    pub fn as_large(self) -> Option<LargeEntry> {
        let (units, heap) = ((self.0 >> 16) as u32, (self.0 as u16 >> 4).into());
        (self.0 & KIND == LARGE).then_some(LargeEntry {
            units,
            heap,
            is_sampled: self.0 & SAMPLED != 0,
        })
    }

    /// A plain number, which looks like no block and no free run.
    #[inline]
    pub fn number(value: u32) -> Self {
        Self(u64::from(value) << 4)
    }

    #[inline]
    pub fn as_number(self) -> u32 {
        if self.0 & KIND == 0 {
            (self.0 >> 4) as u32
        } else {
            0
        }
    }

    pub fn free_first(units: u32, warm: bool, links: Links) -> Self {
        let kind = if units == 1 { FREE_ONLY } else { FREE_FIRST };
        Self(kind | if warm { WARM } else { 0 }).with_links(links)
    }

    pub fn free_length(units: u32, warm: bool) -> Self {
        Self(u64::from(units) << 4 | FREE_LENGTH | if warm { WARM } else { 0 })
    }

    pub fn starts_free_run(self) -> bool {
        matches!(self.0 & KIND, FREE_ONLY | FREE_FIRST)
    }

    /// The length of the free run, if this entry holds it.
    pub fn free_units(self) -> Option<u32> {
        match self.0 & KIND {
            FREE_ONLY => Some(1),
            FREE_LENGTH => Some((self.0 >> 4) as u32),
            _ => None,
        }
    }

    pub fn is_warm(self) -> bool {
        self.0 & WARM != 0
    }

    pub fn links(self) -> Links {
        Links {
            previous: (self.0 >> 34) as Unit,
            next: (self.0 >> 4) as Unit & ((1 << 30) - 1),
        }
    }

    pub fn with_links(self, Links { previous, next }: Links) -> Self {
        Self(u64::from(previous) << 34 | u64::from(next) << 4 | self.0 & (KIND | WARM))
    }
}

impl PageEntry {
    #[inline(always)]
    pub fn class(self) -> Class {
        // SAFETY: `Entry::page` stored a class here.
        unsafe { Class::from_index((self.0 >> 8) as u8 & 0x7f) }
    }

    /// Units from the start of the page.
    #[inline(always)]
    pub fn offset(self) -> u32 {
        (self.0 >> 16) as u32 & 63
    }

    /// Bytes from the start of the page to an address in this unit.
    #[inline(always)]
    pub fn offset_of(self, address: usize) -> usize {
        self.offset() as usize * UNIT + address % UNIT
    }

    #[inline(always)]
    pub fn record(self) -> usize {
        (self.0 >> 16) as usize & !63
    }
}
