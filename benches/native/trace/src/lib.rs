//! The format of a malloc trace, in 64-bit words: [`MAGIC`], the number of events, then the events.
//!
//! Blocks go by numbers that are reused once freed, so a replayer needs only a small array.

/// Names the format and its version.
pub const MAGIC: u64 = u64::from_le_bytes(*b"RPTRACE1");

/// The words before the first event.
pub const HEADER_WORDS: usize = 2;

const CALL_BITS: u32 = 3;

/// Block numbers are below this.
pub const MOST_BLOCKS: usize = 1 << (32 - CALL_BITS);

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Malloc,
    Calloc,
    Realloc,
    /// Takes its alignment from the last `Alignment`.
    Aligned,
    Free,
    UsableSize,
    /// Its size is the alignment of the `Aligned` that follows.
    Alignment,
    /// The events that follow are from the thread whose number is its size.
    Thread,
}

/// One call, with the number of its block and the bytes asked for.
#[derive(Clone, Copy, Debug)]
pub struct Event(pub u64);

impl Event {
    pub fn new(call: Call, block: u32, size: u32) -> Self {
        Self(call as u64 | u64::from(block) << CALL_BITS | u64::from(size) << 32)
    }

    #[inline]
    pub fn call(self) -> Call {
        use Call::*;
        match self.0 % (1 << CALL_BITS) {
            0 => Malloc,
            1 => Calloc,
            2 => Realloc,
            3 => Aligned,
            4 => Free,
            5 => UsableSize,
            6 => Alignment,
            _ => Thread,
        }
    }

    #[inline]
    pub fn block(self) -> usize {
        (self.0 as u32 >> CALL_BITS) as usize
    }

    #[inline]
    pub fn size(self) -> usize {
        (self.0 >> 32) as usize
    }
}
