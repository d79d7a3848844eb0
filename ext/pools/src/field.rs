//! Record fields that a lock guards but that other threads may glance at.

use crate::sync::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicU8, AtomicUsize, Ordering};

/// Unordered access, which compiles to a plain load or store.
pub trait Field<T> {
    fn get(&self) -> T;
    fn set(&self, value: T);
}

macro_rules! fields {
    ($($atomic:ty: $value:ty),*) => {$(
        impl Field<$value> for $atomic {
            #[inline(always)]
            fn get(&self) -> $value {
                self.load(Ordering::Relaxed)
            }

            #[inline(always)]
            fn set(&self, value: $value) {
                self.store(value, Ordering::Relaxed);
            }
        }
    )*};
}

fields!(AtomicBool: bool, AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
