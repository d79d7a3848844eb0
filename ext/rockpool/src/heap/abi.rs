//! The `rockpool_*` functions of the library whose pools this process uses.
//!
//! They are asked of that library by name. Calling them directly would reach our own copy, or
//! whichever the loader saw first, even a preloaded one from another version of the gem.

use std::ffi::{c_char, c_int, c_uint, c_void, CStr, CString};

use magnus::{function, prelude::*, Error, RModule, Ruby};
use once_cell::sync::OnceCell;
use rockpool_abi::heaps::{self, Heap};
use rockpool_abi::{blocks, pressure, ROCKPOOL_ABI_VERSION};

use crate::pools;

fn lookup(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: `dladdr` fills `library` if it succeeds. The library is loaded, and stays so.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(pools::library_address(), &mut library) != 0).then_some(())?;
        let handle = libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!handle.is_null()).then_some(())?;
        Some(libc::dlsym(handle, name.as_ptr())).filter(|function| !function.is_null())
    }
}

macro_rules! functions {
    ($($module:ident::$name:ident: $signature:ty,)*) => {
        pub struct Functions { $(pub $name: $signature,)* }

        fn bind() -> Option<Functions> {
            Some(Functions {
                $($name: {
                    const _: $signature = $module::$name;
                    let function = lookup(&CString::new(stringify!($name)).ok()?)?;
                    // SAFETY: our copy has this signature, and that library has our fingerprint.
                    unsafe { std::mem::transmute::<*mut c_void, $signature>(function) }
                },)*
            })
        }
    };
}

functions! {
    heaps::rockpool_heap_open: unsafe extern "C" fn(*const c_char, c_uint) -> *mut Heap,
    heaps::rockpool_heap_clear: unsafe extern "C" fn(Option<&Heap>) -> c_int,
    heaps::rockpool_heap_close: unsafe extern "C" fn(Option<&Heap>),
    blocks::rockpool_calloc: extern "C" fn(Option<&Heap>, usize, usize) -> *mut c_void,
    blocks::rockpool_realloc: unsafe extern "C" fn(Option<&Heap>, *mut c_void, usize) -> *mut c_void,
    blocks::rockpool_free: unsafe extern "C" fn(*mut c_void),
    blocks::rockpool_usable_size: extern "C" fn(*const c_void) -> usize,
    pressure::rockpool_private_set_alarm: extern "C" fn(Option<extern "C" fn()>),
    pressure::rockpool_private_take_growth: extern "C" fn() -> i64,
}

static FUNCTIONS: OnceCell<Functions> = OnceCell::new();

#[inline]
pub fn functions() -> &'static Functions {
    FUNCTIONS.get().expect("the functions are bound")
}

fn address(name: String) -> Option<usize> {
    let is_public = name.starts_with("rockpool_") && !name.starts_with("rockpool_private_");
    let name = CString::new(name).ok().filter(|_| is_public)?;
    lookup(&name).map(|function| function as usize)
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let missing = || {
        Error::new(
            ruby.exception_load_error(),
            "Rockpool's library lacks its C interface",
        )
    };
    FUNCTIONS.get_or_try_init(|| bind().ok_or_else(missing))?;
    let native = rockpool.define_module("Native")?;
    native.const_set("ABI_VERSION", ROCKPOOL_ABI_VERSION)?;
    native.define_singleton_method("function_address", function!(address, 1))
}
