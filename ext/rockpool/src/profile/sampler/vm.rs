//! All that the sampler asks of Ruby.
//!
//! Inside malloc, Ruby's tables may be half rebuilt, so only the running thread's own frames are
//! read. Before Ruby 4.0, `rb_profile_frames` trusts things that need not hold there: that the thread
//! has a stack, and that a JIT compiler has stored the top frame's program counter. No public
//! function tells, so we read the first fields of a few structures, after checking that we know them.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::rb_sys::AsRawValue;
use magnus::{prelude::*, DataTypeFunctions, Error, Ruby, TypedData, Value};
use rb_sys::VALUE;

use super::{hooks, unwind::Callers};

extern "C" {
    fn ruby_thread_has_gvl_p() -> i32;
}

/// `rb_thread_t`
#[repr(C)]
struct RawThread {
    list: [usize; 2],
    object: VALUE,
    ractor: usize,
    vm: usize,
    #[cfg(ruby_gte_3_2)]
    native_thread: usize,
    context: *const Context,
}

/// `rb_execution_context_t`
#[repr(C)]
struct Context {
    stack: *const VALUE,
    stack_words: usize,
    top: *const ControlFrame,
}

impl Context {
    /// Frames grow down from the stack's end. A thread that is starting or ending has none.
    fn has_frames(&self) -> bool {
        (self.stack..self.stack.wrapping_add(self.stack_words)).contains(&self.top.cast())
    }
}

/// `rb_control_frame_t`
#[repr(C)]
struct ControlFrame {
    pc: *const VALUE,
    sp: usize,
    iseq: *const Iseq,
    receiver: VALUE,
    /// Starts with the frame's flags.
    environment: *const VALUE,
}

/// `rb_iseq_t`
#[repr(C)]
struct Iseq {
    header: [VALUE; 2],
    body: *const IseqBody,
}

/// `struct rb_iseq_constant_body`
#[repr(C)]
struct IseqBody {
    kind: u32,
    length: u32,
    instructions: *const VALUE,
}

/// `rb_callable_method_entry_t`
#[repr(C)]
struct MethodEntry {
    flags: VALUE,
    defined_class: VALUE,
}

const KNOWN_LAYOUT: bool = cfg!(ruby_lte_4_0);
const IMEMO_METHOD_ENTRY: VALUE = 6;
const C_FRAME: VALUE = 0x80;

/// 0 unless Ruby's frames may be read: from `attach` until the VM begins to be taken apart.
static MAIN_RACTOR: AtomicUsize = AtomicUsize::new(0);

/// Takes part in every collection, having no write barrier, and is freed only as Ruby exits.
#[derive(TypedData)]
#[magnus(class = "Rockpool::Sampler::Anchor", mark, free_immediately)]
struct Anchor(#[allow(dead_code)] u8);

impl DataTypeFunctions for Anchor {
    fn mark(&self, _: &magnus::gc::Marker) {
        // SAFETY: the collector is marking, and has kept these frames since they were on a stack.
        unsafe { hooks::on_marking(rb_sys::rb_gc_count() as usize, |it| rb_sys::rb_gc_mark(it)) };
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        MAIN_RACTOR.store(0, Relaxed);
    }
}

/// Must be called directly by a method of `sampler`, in the main Ractor.
pub fn attach(ruby: &Ruby, sampler: Value) -> Result<(), Error> {
    static ATTACHED: once_cell::sync::OnceCell<()> = once_cell::sync::OnceCell::new();
    if ATTACHED.set(()).is_err() {
        return Ok(());
    }
    let module = magnus::RModule::try_convert(sampler)?;
    (module.define_class("Anchor", ruby.class_object())?).undef_default_alloc_func();
    magnus::gc::register_mark_object(ruby.obj_wrap(Anchor(0)));

    let singleton = module.singleton_class()?.as_raw();
    // SAFETY: we hold the GVL. Each check vouches for the pointer that the next one follows.
    unsafe {
        let (thread, mut frame) = (running_thread(), 0);
        let as_expected = KNOWN_LAYOUT
            && (*thread).object == rb_sys::rb_thread_current()
            && (*(*(*thread).context).top).receiver == sampler.as_raw()
            && rb_sys::rb_profile_frames(0, 1, &mut frame, null_mut()) == 1
            && defined_class(frame) == Some(singleton);
        if as_expected && safe_point::register() {
            MAIN_RACTOR.store((*thread).ractor, Relaxed);
        }
    }
    Ok(())
}

/// # Safety
/// This is a living Ruby thread.
unsafe fn running_thread() -> *const RawThread {
    // SAFETY: a thread's object is typed data that points at its structure.
    unsafe { rb_sys::RTYPEDDATA_GET_DATA(rb_sys::rb_thread_current()).cast() }
}

/// # Safety
/// `frame` came from `rb_profile_frames`, and is alive.
pub unsafe fn defined_class(frame: VALUE) -> Option<VALUE> {
    // SAFETY: as the caller promises.
    let entry = unsafe { &*(frame as *const MethodEntry) };
    ((entry.flags >> 12) & 0xf == IMEMO_METHOD_ENTRY).then_some(entry.defined_class)
}

/// Not where the machine stack could overflow, which Ruby would turn into a jump past our lock.
pub fn may_name_frames(_held: &Ruby) -> bool {
    let main = MAIN_RACTOR.load(Relaxed);
    // SAFETY: we hold a GVL, and the layout was checked.
    main != 0 && unsafe { (*running_thread()).ractor == main && rb_sys::ruby_stack_check() == 0 }
}

/// Where malloc's caller stands.
pub enum Standing {
    InRuby(Thread),
    /// With the reason why it has no Ruby frames.
    Elsewhere(&'static str),
}

/// The running thread, whose frames may be read.
pub struct Thread(*const ControlFrame);

pub fn standing(callers: &Callers) -> Standing {
    let main = MAIN_RACTOR.load(Relaxed);
    // SAFETY: the VM lives, and each test vouches for what the next one reads.
    Standing::Elsewhere(unsafe {
        if callers.by_loader {
            "(dynamic loader)"
        } else if main == 0 {
            "(no Ruby frames)"
        } else if !callers.under_ruby || rb_sys::ruby_native_thread_p() == 0 {
            "(native thread)"
        } else if ruby_thread_has_gvl_p() == 0 {
            "(without the GVL)"
        } else if rb_sys::rb_during_gc() != 0 {
            "(garbage collection)"
        } else {
            match running_thread().as_ref() {
                Some(thread) if thread.ractor != main => "(other Ractor)",
                Some(thread) if thread.context.as_ref().is_some_and(Context::has_frames) => {
                    return Standing::InRuby(Thread((*thread.context).top));
                }
                _ => "(no Ruby frames)",
            }
        }
    })
}

impl Thread {
    /// Fills both, innermost first, and answers with the depth.
    pub fn frames(self, frames: &mut [VALUE], lines: &mut [i32]) -> usize {
        let room = frames.len().min(lines.len()) as i32;
        // SAFETY: `standing` found that the frames may be read. The program counter of every frame
        // but the top one was stored when it called the next.
        unsafe {
            let ControlFrame {
                pc,
                iseq,
                environment,
                ..
            } = *self.0;
            let runs_ruby = *environment & C_FRAME == 0 && !pc.is_null();
            let knows_pc = runs_ruby && {
                let body = &*(*iseq).body;
                (body.instructions..=body.instructions.add(body.length as usize)).contains(&pc)
            };
            if runs_ruby && !knows_pc {
                lines.fill(0);
                return rb_sys::rb_profile_frames(0, room, frames.as_mut_ptr(), null_mut())
                    as usize;
            }
            let depth = rb_sys::rb_profile_frames(0, room, frames.as_mut_ptr(), lines.as_mut_ptr());
            // Ruby 3.3 and 3.4 withhold the line of compiled code.
            if knows_pc && depth > 0 && lines[0] == 0 {
                lines[0] = rb_sys::rb_sourceline();
            }
            depth as usize
        }
    }
}

pub use safe_point::ask as ask_for_safe_point;

mod safe_point {
    use super::*;

    extern "C" fn job(_: *mut c_void) {
        // SAFETY: Ruby runs postponed jobs with the GVL.
        hooks::name_frames(&unsafe { Ruby::get_unchecked() });
    }

    #[cfg(ruby_gte_3_3)]
    static HANDLE: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(u32::MAX);

    /// False if Ruby's table of jobs is full.
    pub fn register() -> bool {
        #[cfg(ruby_gte_3_3)]
        {
            // SAFETY: the job lasts as long as the process, and needs no data.
            let handle = unsafe { rb_sys::rb_postponed_job_preregister(0, Some(job), null_mut()) };
            HANDLE.store(handle, Relaxed);
            handle != u32::MAX
        }
        #[cfg(ruby_lt_3_3)]
        true
    }

    /// Only for a thread that stands in Ruby.
    pub fn ask() {
        // SAFETY: both only set flags, and may be called even from a signal handler.
        unsafe {
            #[cfg(ruby_gte_3_3)]
            rb_sys::rb_postponed_job_trigger(HANDLE.load(Relaxed));
            #[cfg(ruby_lt_3_3)]
            rb_sys::rb_postponed_job_register_one(0, Some(job), null_mut());
        }
    }
}
