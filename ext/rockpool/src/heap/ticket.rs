//! Ruby objects that hold nothing but a number in the books. They own no memory and refer to no
//! object, so making one costs no malloc, and the collector may move them as it likes.

use std::ffi::{c_void, CStr};
use std::ptr::null_mut;

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{Error, IntoValue, RClass, Ruby, TryConvert, Value};
use rb_sys::rbimpl_typeddata_flags::{RUBY_TYPED_FREE_IMMEDIATELY, RUBY_TYPED_WB_PROTECTED};
use rb_sys::{rb_data_type_t, VALUE};

/// What the collector does with the objects of one class.
pub struct Kind(rb_data_type_t);

// SAFETY: it never changes, and points only to static text.
unsafe impl Sync for Kind {}

impl Kind {
    /// Ruby calls `free` for an object that still has its number, on any Ractor's thread.
    pub const fn new(
        name: &'static CStr,
        free: unsafe extern "C" fn(*mut c_void),
        size: Option<unsafe extern "C" fn(*const c_void) -> rb_sys::size_t>,
    ) -> Self {
        // SAFETY: every field is a nullable pointer or an integer.
        let mut kind: rb_data_type_t = unsafe { std::mem::zeroed() };
        kind.wrap_struct_name = name.as_ptr();
        kind.function.dfree = Some(free);
        kind.function.dsize = size;
        kind.flags = RUBY_TYPED_FREE_IMMEDIATELY as VALUE | RUBY_TYPED_WB_PROTECTED as VALUE;
        Self(kind)
    }

    /// An object with no number yet. This may collect garbage, or raise.
    #[inline]
    pub fn blank(&'static self, class: RClass) -> Ticket {
        Ticket(self.blank_of_class(class.as_raw()))
    }

    /// Makes an object that Ruby code can never see, and that is freed only at exit.
    pub fn keep_until_exit(&'static self) {
        // SAFETY: no class makes it hidden, and the data is never followed.
        let kept =
            Ticket(unsafe { rb_sys::rb_data_typed_object_wrap(0, 7 as *mut c_void, &self.0) });
        assert_eq!(
            kept.number(),
            Some(6),
            "this Ruby lays its objects out in an unknown way"
        );
        magnus::gc::register_mark_object(kept.value());
    }

    /// For an allocator, which Ruby calls with a class.
    #[inline]
    pub fn blank_of_class(&'static self, class: VALUE) -> VALUE {
        // SAFETY: checks the class itself.
        unsafe { rb_sys::rb_data_typed_object_wrap(class, null_mut(), &self.0) }
    }
}

pub fn define_allocator(class: RClass, allocate: extern "C" fn(VALUE) -> VALUE) {
    // SAFETY: a class, and a function of the form that Ruby expects.
    unsafe { rb_sys::rb_define_alloc_func(class.as_raw(), Some(allocate)) };
}

/// The number in what Ruby passes to a [`Kind`]'s functions.
#[inline]
pub fn number(data: *const c_void) -> Option<usize> {
    (data as usize).checked_sub(1)
}

/// Only for the receiver of a method whose class makes no objects but those of one [`Kind`].
#[derive(Clone, Copy)]
pub struct Ticket(VALUE);

impl Ticket {
    /// What C calls `RTYPEDDATA_DATA`: the object's fifth word. rb-sys has no way to write it.
    #[inline]
    fn data(self) -> *mut *const c_void {
        (self.0 as *mut *const c_void).wrapping_add(4)
    }

    #[inline]
    pub fn number(self) -> Option<usize> {
        // SAFETY: a live object of ours, which only the Ractor that we are in can reach.
        number(unsafe { self.data().read() })
    }

    #[inline]
    pub fn set(self, number: Option<usize>) {
        // SAFETY: as above.
        unsafe {
            self.data()
                .write(number.map_or(0, |number| number + 1) as *const c_void)
        };
    }

    #[inline]
    pub fn value(self) -> Value {
        // SAFETY: a live object.
        unsafe { Value::from_raw(self.0) }
    }
}

impl TryConvert for Ticket {
    #[inline]
    fn try_convert(receiver: Value) -> Result<Self, Error> {
        Ok(Self(receiver.as_raw()))
    }
}

impl IntoValue for Ticket {
    #[inline]
    fn into_value_with(self, _: &Ruby) -> Value {
        self.value()
    }
}
