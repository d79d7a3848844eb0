//! Counters that can be subtracted and added up.

use std::ops::{Add, Sub};

macro_rules! counters {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: u64,)* }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field.wrapping_add(other.$field),)* }
            }
        }

        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field.wrapping_sub(other.$field),)* }
            }
        }
    };
}

counters! {
    /// What Ruby counts for the whole process.
    Counts {
        objects,
        collections,
        /// Whole milliseconds of GC: all that can be read without calling a Ruby method.
        gc_millis,
        /// Shows steps of lazy sweeping that are too short for `gc_millis`.
        freed_objects,
    }
}

counters! {
    /// What the pools count for a thread.
    Malloc {
        bytes,
        count,
    }
}

impl Counts {
    pub const ZERO: Self = Self {
        objects: 0,
        collections: 0,
        gc_millis: 0,
        freed_objects: 0,
    };

    /// Grows whenever the collector does some work.
    pub fn gc_activity(&self) -> u64 {
        self.collections + self.gc_millis + self.freed_objects
    }
}

/// Everything that is credited to a thread or a span.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub ruby: Counts,
    pub malloc: Malloc,
}

impl Tally {
    /// Adds what happened between two readings.
    pub fn credit(&mut self, from: Tally, to: Tally) {
        self.ruby = self.ruby + (to.ruby - from.ruby);
        self.malloc = self.malloc + (to.malloc - from.malloc);
    }
}
