//! What the `checking` feature adds. Without it, all of this compiles to nothing.

use crate::misuse;
use crate::page::Slot;

pub const ENABLED: bool = cfg!(feature = "checking");
const POISON: u8 = 0xDE;

/// The memory must be free and the caller's.
#[inline(always)]
pub fn poison(address: usize, bytes: usize) {
    if ENABLED {
        // SAFETY: nothing else may use free memory.
        unsafe { (address as *mut u8).write_bytes(POISON, bytes) };
    }
}

#[inline(always)]
pub fn poison_slot(slot: Slot) {
    if ENABLED {
        poison(slot.address, slot.page().pool.class.slot_size());
    }
}

/// The check is not even run in other builds.
#[inline(always)]
pub fn expect_sound(check: impl FnOnce() -> Result<(), &'static core::ffi::CStr>, address: usize) {
    if let Some(Err(fault)) = ENABLED.then(check) {
        misuse::abort(format_args!(
            "{} at {address:#x}",
            fault.to_bytes().escape_ascii()
        ));
    }
}

/// A free slot holds poison, or zeros where it is fresh or was given back.
#[inline(always)]
pub fn expect_poison(slot: Slot) {
    if ENABLED {
        let size = slot.page().pool.class.slot_size();
        // SAFETY: the slot is the caller's, and aligned.
        let words = unsafe { core::slice::from_raw_parts(slot.address as *const u64, size / 8) };
        if words
            .iter()
            .any(|&word| word != 0 && word != u64::from_ne_bytes([POISON; 8]))
        {
            misuse::abort(format_args!(
                "the block at {:#x} was written to after it was freed",
                slot.address
            ));
        }
    }
}
