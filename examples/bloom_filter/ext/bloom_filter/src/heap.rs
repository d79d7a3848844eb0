//! The part of rockpool.h that this gem uses, behind a safe type.

use std::ffi::{c_char, c_uint, c_void, CStr};
use std::mem::transmute_copy;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use magnus::{prelude::*, Error, RModule, Ruby, Value};

const ABI_VERSION: u32 = 1;
const REPORT_TO_GC: c_uint = 1;

type Open = unsafe extern "C" fn(*const c_char, c_uint) -> usize;
type Calloc = unsafe extern "C" fn(usize, usize, usize) -> *mut c_void;
type Free = unsafe extern "C" fn(*mut c_void);

/// A heap that is never closed.
pub struct Heap {
    handle: usize,
    calloc: Calloc,
    free: Free,
}

/// Raises LoadError if the installed Rockpool has another ABI.
///
/// # Safety
/// `F` must be the type that rockpool.h gives the function.
unsafe fn function<F: Copy>(ruby: &Ruby, name: &str) -> Result<F, Error> {
    let _: Value = ruby.class_object().funcall("require", ("rockpool/abi",))?;
    let abi: RModule = ruby.eval("Rockpool::ABI")?;
    let address: usize = abi.funcall("address", (env!("CARGO_PKG_NAME"), ABI_VERSION, name))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { transmute_copy(&address) })
}

impl Heap {
    pub fn open(ruby: &Ruby, name: &CStr) -> Result<Self, Error> {
        // SAFETY: the types are those in rockpool.h, and `name` is a C string.
        unsafe {
            let handle = function::<Open>(ruby, "rockpool_heap_open")?(name.as_ptr(), REPORT_TO_GC);
            if handle == 0 {
                let message = format!("cannot open {name:?}: {}", std::io::Error::last_os_error());
                return Err(Error::new(ruby.exception_load_error(), message));
            }
            Ok(Self {
                handle,
                calloc: function(ruby, "rockpool_calloc")?,
                free: function(ruby, "rockpool_free")?,
            })
        }
    }

    /// `None` means no memory.
    pub fn zeroed_words(&self, count: usize) -> Option<Words> {
        // SAFETY: the heap is open.
        let start = unsafe { (self.calloc)(self.handle, count, size_of::<AtomicU64>()) };
        let words = NonNull::slice_from_raw_parts(NonNull::new(start.cast())?, count);
        Some(Words {
            words,
            free: self.free,
        })
    }
}

/// Like a boxed slice, but in a named heap.
pub struct Words {
    words: NonNull<[AtomicU64]>,
    free: Free,
}

// SAFETY: any thread may use and free a block.
unsafe impl Send for Words {}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the block is ours, aligned to 16, and was zeroed.
        unsafe { self.words.as_ref() }
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        // SAFETY: the block is ours, and is not used again.
        unsafe { (self.free)(self.words.as_ptr().cast()) };
    }
}
