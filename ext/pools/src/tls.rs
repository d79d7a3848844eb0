//! One word for each thread, zero at first.
//!
//! In a shared library `thread_local!` calls into the loader, which is slow and can itself call
//! malloc. A preloaded library can use the executable's own model instead. One that is loaded late
//! must not: the room for such variables may be used up.

#[cfg(feature = "preloaded")]
mod word {
    use core::arch::{asm, global_asm};

    global_asm!(
        ".pushsection .tbss,\"awT\",%nobits",
        ".p2align 3",
        ".globl rockpool_thread_word",
        ".hidden rockpool_thread_word",
        "rockpool_thread_word: .zero 8",
        ".popsection",
    );

    #[inline(always)]
    pub fn get() -> usize {
        let value;
        // SAFETY: reads this thread's copy of the word above.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov {0}, qword ptr [rip + rockpool_thread_word@GOTTPOFF]",
                "mov {0}, qword ptr fs:[{0}]",
                out(reg) value,
                options(nostack, readonly, preserves_flags),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mrs {1}, tpidr_el0",
                "adrp {0}, :gottprel:rockpool_thread_word",
                "ldr {0}, [{0}, :gottprel_lo12:rockpool_thread_word]",
                "ldr {0}, [{1}, {0}]",
                out(reg) value,
                out(reg) _,
                options(nostack, readonly, preserves_flags),
            );
        }
        value
    }

    pub fn set(value: usize) {
        // SAFETY: writes this thread's copy of the word above.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov {0}, qword ptr [rip + rockpool_thread_word@GOTTPOFF]",
                "mov qword ptr fs:[{0}], {1}",
                out(reg) _,
                in(reg) value,
                options(nostack, preserves_flags),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mrs {1}, tpidr_el0",
                "adrp {0}, :gottprel:rockpool_thread_word",
                "ldr {0}, [{0}, :gottprel_lo12:rockpool_thread_word]",
                "str {2}, [{1}, {0}]",
                out(reg) _,
                out(reg) _,
                in(reg) value,
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(not(feature = "preloaded"))]
mod word {
    extern crate std;

    std::thread_local! {
        static WORD: core::cell::Cell<usize> = const { core::cell::Cell::new(0) };
    }

    #[inline(always)]
    pub fn get() -> usize {
        WORD.get()
    }

    pub fn set(value: usize) {
        WORD.set(value);
    }
}

pub use word::{get, set};
