//! What differs between processors: registers, and changing stacks.

use std::arch::asm;

/// What is needed to find a frame's caller.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

#[cfg(target_arch = "x86_64")]
pub const SP_FP_RETURN: [gimli::Register; 3] =
    [gimli::X86_64::RSP, gimli::X86_64::RBP, gimli::X86_64::RA];
#[cfg(target_arch = "aarch64")]
pub const SP_FP_RETURN: [gimli::Register; 3] =
    [gimli::AArch64::SP, gimli::AArch64::X29, gimli::AArch64::X30];

/// Drops the signature that pointer authentication puts in a return address.
pub const CODE_ADDRESS_MASK: usize = (1 << 48) - 1;

impl Registers {
    /// The caller's own. They stay good for as long as it runs.
    #[inline(always)]
    pub fn here() -> Self {
        let (pc, sp, fp);
        // SAFETY: only copies registers, into others that cannot be the frame pointer.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") pc, out("rcx") sp, out("rdx") fp);
            #[cfg(target_arch = "aarch64")]
            asm!("mov x1, sp", "mov x2, x29", "adr x0, .", out("x0") pc, out("x1") sp, out("x2") fp);
        }
        Self { pc, sp, fp }
    }
}

/// A stack of our own. Malloc's caller may have almost none left, and Ruby turns an overflow into
/// an exception, which would jump out of a sample with the lock held.
pub struct SpareStack(Vec<u128>);

impl SpareStack {
    /// Enough for a signal handler on top of a sample. What is never touched is never resident.
    const BYTES: usize = 256 << 10;

    pub fn new() -> Self {
        Self(Vec::with_capacity(Self::BYTES / size_of::<u128>()))
    }

    pub fn run(&mut self, mut work: &mut dyn FnMut()) {
        extern "C" fn enter(work: &mut &mut dyn FnMut()) {
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        }
        let top = self.0.spare_capacity_mut().as_mut_ptr_range().end;
        let work = &raw mut work;
        // SAFETY: the stack is aligned and borrowed by us alone. `enter` returns normally, and keeps
        // the register in which the old stack pointer waits.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("mov r12, rsp", "mov rsp, rsi", "call {enter}", "mov rsp, r12", enter = sym enter,
                 in("rdi") work, in("rsi") top, out("r12") _, clobber_abi("C"));
            #[cfg(target_arch = "aarch64")]
            asm!("mov x20, sp", "mov sp, x1", "bl {enter}", "mov sp, x20", enter = sym enter,
                 in("x0") work, in("x1") top, out("x20") _, clobber_abi("C"));
        }
    }
}
