//! The slot sizes, and the shape of each one's pages.

use crate::window::UNIT;

pub const MIN_ALIGN: usize = 16;
pub const MAX_SLOTS: usize = 512;
pub const MAX_PAGE_UNITS: usize = 32;

/// Small enough to empty often; big enough to repay its record.
const PAGE_TARGET: usize = 32 << 10;
const MIN_SLOTS: usize = 4;

/// Steps of 16 bytes, then of at most 12.5%, and room for a terminator after each power of two.
#[rustfmt::skip]
pub static SLOT_SIZES: [u32; SIZES] = [
    16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256,
    272, 288, 320, 352, 384, 416, 448, 480, 512,
    528, 576, 640, 704, 768, 832, 896, 960, 1024,
    1040, 1152, 1280, 1408, 1536, 1664, 1792, 1920, 2048,
    2064, 2304, 2560, 2816, 3072, 3328, 3584, 3840, 4096,
    4112, 4608, 5120, 5632, 6144, 6656, 7168, 7680, 8192,
    8208, 9216, 10240, 11264, 12288, 13312, 14336, 15360, 16384,
    16400,
];
pub const SIZES: usize = 71;
pub const MAX_SLOT_SIZE: usize = SLOT_SIZES[SIZES - 1] as usize;

/// Up to this size, blocks that start as zeros get a twin class, and so pages of their own. They
/// are mostly tables and caches, which a forked child writes to; the rest it mostly only reads.
const MAX_TWIN_SIZE: usize = 512;
const TWINS: usize = CLASS_BY_SIZE[MAX_TWIN_SIZE / MIN_ALIGN] as usize + 1;
pub const CLASSES: usize = SIZES + TWINS;

/// An index into [`SLOT_SIZES`], or past its end for the twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(u8);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Shape {
    pub slot_size: u32,
    /// 2^32 / slot_size, rounded up: divides by multiplying.
    pub reciprocal: u32,
    pub slots: u16,
    /// With fewer free slots than this, no unit of a page is empty, but for a sliver at its end.
    pub slots_in_unit: u16,
    pub units: u8,
    /// A page's free slots, shifted by this, give one of at most 8 steps of emptiness.
    pub step_shift: u8,
}

impl Class {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CLASSES as u8).map(Self)
    }

    #[inline(always)]
    pub fn for_size(size: usize) -> Option<Self> {
        (size <= MAX_SLOT_SIZE).then(|| Self(CLASS_BY_SIZE[(size + MIN_ALIGN - 1) >> 4]))
    }

    /// One class for each slot size: all but the twins.
    #[inline(always)]
    pub fn plain() -> impl Iterator<Item = Self> {
        (0..SIZES as u8).map(Self)
    }

    /// The class at this index of [`SLOT_SIZES`].
    #[inline(always)]
    pub fn at(index: u32) -> Option<Self> {
        (index < SIZES as u32).then_some(Self(index as u8))
    }

    /// Adds up a figure of this class and, if it has one, of its twin.
    #[inline(always)]
    pub fn sum_with_twin(self, figure: impl Fn(Self) -> u64) -> u64 {
        let twin = self.zeroed();
        figure(self) + if twin == self { 0 } else { figure(twin) }
    }

    pub fn size_index(self) -> usize {
        self.index() % SIZES
    }

    /// The class for blocks of this one's size that start as zeros.
    #[inline(always)]
    pub fn zeroed(self) -> Self {
        if self.index() < TWINS {
            Self(self.0 + SIZES as u8)
        } else {
            self
        }
    }

    /// Pages start on a unit, so a slot is aligned to whatever divides its size, up to a unit.
    #[inline(always)]
    pub fn for_aligned(size: usize, align: usize) -> Option<Self> {
        if size > MAX_SLOT_SIZE || align > UNIT {
            return None;
        }
        // The smallest slot for a multiple of the alignment is itself one; a test shows it.
        Self::for_size((size.max(1) + align - 1) & !(align - 1))
    }

    /// # Safety
    /// `index` must have come from [`Class::index`].
    #[inline(always)]
    pub unsafe fn from_index(index: u8) -> Self {
        Self(index)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        // SAFETY: every way of making a class keeps it below CLASSES.
        unsafe { core::hint::assert_unchecked((self.0 as usize) < CLASSES) };
        self.0 as usize
    }

    /// Whether `size` fills enough of a slot that moving to a smaller one is not worth it.
    #[inline(always)]
    pub fn suits(self, size: usize) -> bool {
        size != 0 && self.slot_size().wrapping_sub(size) < MIN_ALIGN.max(self.slot_size() / 8)
    }

    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.index()]
    }

    #[inline(always)]
    pub fn slot_size(self) -> usize {
        self.shape().slot_size as usize
    }
}

/// The slot that starts at this offset in a page. It is `slots` at the start of a page's tail.
#[inline(always)]
pub fn slot_starting_at(offset: usize, reciprocal: u32) -> Option<usize> {
    let product = offset as u64 * u64::from(reciprocal);
    ((product as u32) < reciprocal).then_some((product >> 32) as usize)
}

impl Shape {
    /// The page length, from the target up to twice that, with the least share left over.
    const fn fit(slot_size: u32) -> Self {
        let size = slot_size as usize;
        let wanted = if size * MIN_SLOTS > PAGE_TARGET {
            size * MIN_SLOTS
        } else {
            PAGE_TARGET
        };
        let least = if wanted > size * MAX_SLOTS {
            size * MAX_SLOTS
        } else {
            wanted
        }
        .div_ceil(UNIT);
        let (mut best, mut units) = (least, least);
        while units <= 2 * least && units <= MAX_PAGE_UNITS && units * UNIT / size <= MAX_SLOTS {
            let good_enough = best * UNIT % size * 256 <= best * UNIT;
            if !good_enough && units * UNIT % size * best < best * UNIT % size * units {
                best = units;
            }
            units += 1;
        }
        let slots = best * UNIT / size;
        assert!(size % MIN_ALIGN == 0 && slots <= MAX_SLOTS && best <= MAX_PAGE_UNITS);
        Self {
            slot_size,
            reciprocal: (1u64 << 32).div_ceil(size as u64) as u32,
            slots: slots as u16,
            slots_in_unit: UNIT.div_ceil(size) as u16,
            units: best as u8,
            step_shift: slots.next_power_of_two().ilog2().saturating_sub(3) as u8,
        }
    }
}

static SHAPES: [Shape; CLASSES] = {
    let mut shapes = [Shape::fit(SLOT_SIZES[0]); CLASSES];
    let mut index = 1;
    while index < CLASSES {
        assert!(index >= SIZES || SLOT_SIZES[index] > SLOT_SIZES[index - 1]);
        shapes[index] = Shape::fit(SLOT_SIZES[index % SIZES]);
        index += 1;
    }
    shapes
};

static CLASS_BY_SIZE: [u8; MAX_SLOT_SIZE / MIN_ALIGN + 1] = {
    let mut table = [0; MAX_SLOT_SIZE / MIN_ALIGN + 1];
    let (mut step, mut class) = (0, 0);
    while step < table.len() {
        if step * MIN_ALIGN > SLOT_SIZES[class] as usize {
            class += 1;
        }
        table[step] = class as u8;
        step += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_slot_that_fits_within_an_eighth() {
        for size in 0..=MAX_SLOT_SIZE {
            let slot_size = Class::for_size(size).unwrap().slot_size();
            let smallest = SLOT_SIZES.iter().find(|&&slot| slot as usize >= size);
            assert_eq!(Some(&(slot_size as u32)), smallest);
            assert!(
                slot_size - size <= MIN_ALIGN.max(size / 8),
                "{size} in {slot_size}"
            );
        }
        assert_eq!(Class::for_size(MAX_SLOT_SIZE + 1), None);
    }

    #[test]
    fn aligned_sizes_get_aligned_slots() {
        for align in (0..=UNIT.ilog2()).map(|bits| 1 << bits) {
            for size in 0..=16384 {
                let slot_size = Class::for_aligned(size, align).unwrap().slot_size();
                assert!(
                    slot_size >= size && slot_size % align == 0,
                    "{size} at {align}"
                );
            }
        }
        assert_eq!(Class::for_aligned(16385, 32), None);
    }

    #[test]
    fn multiplying_divides_exactly_at_every_offset() {
        for shape in Class::all().map(Class::shape) {
            let size = shape.slot_size as usize;
            for offset in 0..usize::from(shape.units) * UNIT {
                let expected = (offset % size == 0).then_some(offset / size);
                assert_eq!(
                    slot_starting_at(offset, shape.reciprocal),
                    expected,
                    "{offset} in {size}"
                );
            }
        }
    }
}
