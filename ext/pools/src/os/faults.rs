//! Makes the OS misbehave, for tests of the checking build.

pub use super::Call;
use crate::field::Field;
use crate::sync::{AtomicU64, Ordering};

const CALLS: usize = Call::ExitHook as usize + 1;

/// For each call, one bit for each coming attempt; the top bit repeats for ever.
static PATTERNS: [AtomicU64; CALLS] = [const { AtomicU64::new(0) }; CALLS];
static STRIKES: AtomicU64 = AtomicU64::new(0);

/// Fails the `n`th coming attempt at `call` if bit `n` is set. Bit 63 covers all later ones.
pub fn fail(call: Call, pattern: u64) {
    PATTERNS[call as usize].set(pattern);
}

/// How many calls were made to fail.
pub fn strikes_so_far() -> u64 {
    STRIKES.get()
}

/// Behaves as on a kernel with bigger pages. Call it before the first allocation.
pub fn simulate_page_size(bytes: usize) {
    super::PAGE_SIZE.set(bytes.max(super::page_size()));
}

pub(super) fn strikes(call: Call) -> bool {
    let advance = |pattern| Some((pattern as i64 >> 1) as u64);
    let pattern =
        PATTERNS[call as usize].fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
    let strikes = pattern.is_ok_and(|pattern| pattern & 1 == 1);
    STRIKES.fetch_add(strikes.into(), Ordering::Relaxed);
    strikes
}
