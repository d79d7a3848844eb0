//! The native code that called malloc, from the libraries' own unwind tables.
//!
//! libgcc's unwinder is no use here: it calls malloc with its own locks held.

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Register, RegisterRule};
use gimli::{UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow};
use smallvec::SmallVec;

use super::loaded::{file_name, Library, Loader};
use super::machine::{Registers, CODE_ADDRESS_MASK, SP_FP_RETURN};

const KEPT_FRAMES: usize = 8;
const MAX_STEPS: usize = 256;
/// How far out to look for an extension that asked through Ruby, as with `rb_str_new`.
const RUBY_FRAMES_CROSSED: usize = 4;
const MAX_FRAME_BYTES: usize = 1 << 20;
const CACHED_RULES: usize = 512;

/// These ask on behalf of their callers.
const RUNTIMES: [&[u8]; 3] = [b"libc.so", b"libstdc++.so", b"libc++.so"];

#[derive(Default)]
pub struct Callers {
    /// Innermost first, without Ruby's own.
    pub frames: SmallVec<[(usize, Library); KEPT_FRAMES]>,
    /// Ruby's code is on the stack. Where it is not, Ruby's record of the thread may be gone.
    pub under_ruby: bool,
    /// The loader may be moving this thread's table of thread-local variables, so none may be read.
    pub by_loader: bool,
}

impl Callers {
    /// The file name of the library that asked, unless that was Ruby.
    pub fn library(&self) -> Option<&[u8]> {
        let mut names = self.frames.iter().map(|(_, it)| file_name(it.path()));
        let innermost = names.clone().next().filter(|_| !self.under_ruby);
        let is_runtime = |name: &[u8]| RUNTIMES.iter().any(|it| name.starts_with(it));
        names.find(|name| !is_runtime(name)).or(innermost)
    }
}

/// How to get from a frame to its caller. The frame's base is the caller's stack pointer.
#[derive(Clone, Copy)]
struct Rule {
    base_from_fp: bool,
    base: i32,
    return_address: i32,
    saved_fp: Option<i32>,
}

pub struct Unwinder {
    loader: Loader,
    /// The addresses of a function in each.
    ruby: usize,
    allocator: usize,
    dynamic_linker: usize,
    /// By a hash of the address, with that address and its library's index.
    rules: Vec<([usize; 2], Option<Rule>)>,
}

impl Unwinder {
    pub fn new() -> Self {
        // SAFETY: the names are C strings, and the answers are only compared.
        let find =
            |name: &std::ffi::CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        Self {
            loader: Loader::new(),
            ruby: find(c"rb_profile_frames") as usize,
            allocator: find(c"rockpool_internals") as usize,
            dynamic_linker: find(c"__tls_get_addr") as usize,
            rules: vec![([0; 2], None); CACHED_RULES],
        }
    }

    /// # Safety
    /// `at` belongs to a function of this library that is running on this thread.
    pub unsafe fn callers(&mut self, mut at: Registers) -> Callers {
        let mut callers = Callers::default();
        let mut library: Option<Library> = None;
        let mut ruby_frames = 0;
        for step in 0..MAX_STEPS {
            // A return address may be the first of the next function.
            let address = at.pc - usize::from(step > 0);
            library = library.filter(|it| it.addresses.contains(&address));
            library = library.or_else(|| self.loader.find(address));
            let Some(library) = &library else {
                callers.under_ruby = true; // Code from a JIT compiler.
                break;
            };
            let holds = |address| library.addresses.contains(&address);
            if holds(self.ruby) {
                callers.under_ruby = true;
                ruby_frames += 1;
                if ruby_frames > RUBY_FRAMES_CROSSED || !callers.frames.is_empty() {
                    break;
                }
            } else if step > 0 && !holds(self.allocator) && callers.frames.len() < KEPT_FRAMES {
                callers.by_loader |= holds(self.dynamic_linker);
                callers.frames.push((address, library.clone()));
            }
            // SAFETY: `at` is a frame of this thread, and the rule is for its address.
            match (self.rule(address, library)).and_then(|rule| unsafe { rule.apply(at) }) {
                Some(caller) => at = caller,
                None => break,
            }
        }
        callers
    }

    fn rule(&mut self, address: usize, library: &Library) -> Option<Rule> {
        let key = [address, library.unwind_index];
        let entry = &mut self.rules[(address ^ (address >> 9)) % CACHED_RULES];
        if entry.0 != key {
            *entry = (key, Rule::read(address as u64, library));
        }
        entry.1
    }
}

struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 32];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

impl Rule {
    /// Nothing for an unusual frame, such as a signal's: the walk ends there.
    fn read(address: u64, library: &Library) -> Option<Self> {
        let bases = BaseAddresses::default().set_eh_frame_hdr(library.unwind_index as u64);
        // SAFETY: the loader says that the index is here.
        let index = unsafe { library.bytes_from(library.unwind_index) }?;
        let index = (EhFrameHdr::new(index, NativeEndian).parse(&bases, 8)).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        // SAFETY: the index says that the table is here.
        let mut table = EhFrame::new(unsafe { library.bytes_from(start as usize) }?, NativeEndian);
        if cfg!(target_arch = "aarch64") {
            table.set_vendor(gimli::Vendor::AArch64);
        }
        let bases = bases.set_eh_frame(start);
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        let row = (index.table()?)
            .unwind_info_for_address(
                &table,
                &bases,
                &mut context,
                address,
                EhFrame::cie_from_offset,
            )
            .ok()?;

        let [sp, fp, return_address] = SP_FP_RETURN;
        let saved = |register| match row.register(register) {
            RegisterRule::Offset(offset) => i32::try_from(offset).ok(),
            _ => None,
        };
        match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } if [sp, fp].contains(&register) => {
                Some(Self {
                    base_from_fp: register == fp,
                    base: offset.try_into().ok()?,
                    return_address: saved(return_address)?,
                    saved_fp: saved(fp),
                })
            }
            _ => None,
        }
    }

    /// # Safety
    /// `at` is a frame of this thread, and this is its rule.
    unsafe fn apply(self, at: Registers) -> Option<Registers> {
        let from = if self.base_from_fp { at.fp } else { at.sp };
        let base = from.checked_add_signed(self.base as isize)?;
        (base.checked_sub(at.sp)? <= MAX_FRAME_BYTES).then_some(())?;
        let read = |offset: i32| {
            let slot = base.checked_add_signed(offset as isize)?;
            let inside = (at.sp..base).contains(&slot) && slot % size_of::<usize>() == 0;
            // SAFETY: the slot is in the frame.
            inside.then(|| unsafe { (slot as *const usize).read() })
        };
        let pc = read(self.return_address)? & CODE_ADDRESS_MASK;
        let fp = self.saved_fp.map_or(Some(at.fp), read)?;
        (pc != 0).then_some(Registers { pc, sp: base, fp })
    }
}

#[cfg(test)]
mod tests {
    use super::super::machine::SpareStack;
    use super::*;
    use std::ffi::{c_int, c_void};
    use std::sync::Mutex;

    static LIBRARIES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

    extern "C" fn compare(_: *const c_void, _: *const c_void) -> c_int {
        let here = Registers::here();
        SpareStack::new().run(&mut || {
            // SAFETY: `compare` is running.
            let callers = unsafe { Unwinder::new().callers(here) };
            let paths = callers.frames.iter().map(|(_, it)| it.path());
            *LIBRARIES.lock().unwrap() = paths.map(|it| file_name(it).to_vec()).collect();
        });
        0
    }

    #[test]
    fn from_the_spare_stack_it_walks_through_libc_and_back_into_the_program() {
        let mut pair = [1u8, 2];
        // SAFETY: the array has two elements of one byte.
        unsafe { libc::qsort(pair.as_mut_ptr().cast(), 2, 1, Some(compare)) };

        let mut libraries = LIBRARIES.lock().unwrap().clone();
        libraries.dedup();
        assert_eq!(libraries[..2], [&b"libc.so.6"[..], b""]);
    }
}
