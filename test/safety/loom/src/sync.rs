//! Atomics that can be constants or zeroed memory, as the allocator's are, and that loom watches.
//!
//! Each is only an address. Its first use ties it to one of loom's, all made as the execution starts.

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::rc::Rc;

pub use loom::hint::spin_loop;
pub use std::sync::atomic::Ordering;

use crate::weakening::in_force;

type Word = loom::sync::atomic::AtomicU64;

const WORDS: usize = 32;

thread_local! {
    /// loom's threads take turns on one real thread. An address of 0 marks a spare word.
    static TIES: RefCell<Vec<(usize, Rc<Word>)>> = const { RefCell::new(Vec::new()) };
    static HAS_HEAVY_FENCES: Cell<bool> = const { Cell::new(true) };
}

pub fn start_execution() {
    HAS_HEAVY_FENCES.set(true);
    TIES.set((0..WORDS).map(|_| (0, Rc::new(Word::new(0)))).collect());
}

#[track_caller]
pub fn light_fence() {
    if HAS_HEAVY_FENCES.get() {
        fence(Location::caller());
    }
}

/// With no heavy fence to pair with, a light one orders nothing between threads.
pub fn promise_no_heavy_fence() {
    HAS_HEAVY_FENCES.set(false);
}

/// Together, the two halves of the asymmetric fence act as two full fences.
pub fn fence(site: &'static Location) {
    if in_force(site, Ordering::SeqCst) == Ordering::SeqCst {
        loom::sync::atomic::fence(Ordering::SeqCst);
    }
}

pub trait Value: Copy {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! values {
    ($($name:ident: $value:ty),*) => {$(
        pub type $name = Atomic<$value>;

        impl Value for $value {
            fn to_word(self) -> u64 {
                self as u64
            }

            fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}

values!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
pub type AtomicBool = Atomic<bool>;
pub type AtomicPtr<T> = Atomic<*mut T>;

impl Value for bool {
    fn to_word(self) -> u64 {
        self.into()
    }

    fn from_word(word: u64) -> Self {
        word != 0
    }
}

impl<T> Value for *mut T {
    fn to_word(self) -> u64 {
        self as u64
    }

    fn from_word(word: u64) -> Self {
        word as Self
    }
}

pub struct Atomic<T>(T);

// SAFETY: the value inside is never changed.
unsafe impl<T> Sync for Atomic<T> {}

impl<T: Value> Atomic<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    fn word(&self) -> Rc<Word> {
        assert_eq!(self.0.to_word(), 0, "every atomic starts as zero");
        let address = std::ptr::from_ref(self) as usize;
        TIES.with_borrow_mut(|ties| {
            let tie = ties.iter_mut().find(|tie| tie.0 == address || tie.0 == 0);
            let tie = tie.expect("there are enough words");
            tie.0 = address;
            tie.1.clone()
        })
    }

    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        T::from_word(self.word().load(in_force(Location::caller(), order)))
    }

    /// Guards store and swap as they drop, which must not panic again after a failure.
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        if !std::thread::panicking() {
            let order = in_force(Location::caller(), order);
            self.word().store(value.to_word(), order);
        }
    }

    #[track_caller]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        if std::thread::panicking() {
            return value;
        }
        let order = in_force(Location::caller(), order);
        T::from_word(self.word().swap(value.to_word(), order))
    }

    #[track_caller]
    pub fn compare_exchange(
        &self,
        old: T,
        new: T,
        order: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let order = in_force(Location::caller(), order);
        self.word()
            .compare_exchange(old.to_word(), new.to_word(), order, failure)
            .map(T::from_word)
            .map_err(T::from_word)
    }
}
