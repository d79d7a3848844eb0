//! The calls into Ruby that `GC.stat_heap` makes, without magnus's guard around each.
//!
//! Every function here needs the GVL, and may raise. An [`Object`] is either on the stack, where the collector
//! sees and pins it, or was made by [`Object::immortal_symbol`].

use std::ffi::{c_int, c_long, CStr};

use magnus::rb_sys::{protect, AsRawValue};
use magnus::{error::ErrorType, Error, Ruby};
use rb_sys::{ruby_value_type, VALUE};

/// Any Ruby object, compared by identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(VALUE);

impl Object {
    pub const NIL: Object = Object(rb_sys::Qnil as VALUE);

    #[cfg(ruby_gte_3_2)]
    pub fn from_magnus(value: impl AsRawValue) -> Self {
        Object(value.as_raw())
    }

    pub fn integer(number: u64) -> Self {
        if number <= rb_sys::FIXNUM_MAX as u64 {
            Object((number as VALUE) << 1 | rb_sys::FIXNUM_FLAG as VALUE)
        } else {
            // SAFETY: takes any number.
            Object(unsafe { rb_sys::rb_ull2inum(number) })
        }
    }

    /// A Symbol that is never collected or moved, and so may be kept in a static.
    pub fn immortal_symbol(name: &str) -> Self {
        let symbol = Self::symbol(name);
        // SAFETY: a live Symbol.
        unsafe {
            rb_sys::rb_sym2id(symbol.0);
            rb_sys::rb_gc_register_mark_object(symbol.0);
        }
        symbol
    }

    /// A Symbol that can be collected. Allocates only if it does not exist.
    pub fn symbol(name: &str) -> Self {
        let (text, length) = (name.as_ptr().cast(), name.len() as c_long);
        // SAFETY: both calls read `length` bytes of valid UTF-8.
        unsafe {
            match Object(rb_sys::rb_check_symbol_cstr(
                text,
                length,
                rb_sys::rb_utf8_encoding(),
            )) {
                Self::NIL => Object(rb_sys::rb_str_intern(rb_sys::rb_utf8_str_new(text, length))),
                symbol => symbol,
            }
        }
    }

    pub fn is_nil(self) -> bool {
        self == Self::NIL
    }

    pub fn is_fixnum(self) -> bool {
        rb_sys::FIXNUM_P(self.0)
    }

    pub fn is_symbol(self) -> bool {
        rb_sys::STATIC_SYM_P(self.0) || self.is_a(ruby_value_type::RUBY_T_SYMBOL)
    }

    pub fn is_string(self) -> bool {
        self.is_a(ruby_value_type::RUBY_T_STRING)
    }

    pub fn as_hash(self) -> Option<Hash> {
        self.is_a(ruby_value_type::RUBY_T_HASH)
            .then_some(Hash(self.0))
    }

    fn is_a(self, kind: ruby_value_type) -> bool {
        // SAFETY: what is not a special constant points to a live object.
        !rb_sys::SPECIAL_CONST_P(self.0) && unsafe { rb_sys::RB_BUILTIN_TYPE(self.0) } == kind
    }

    /// Raises unless this is an Integer.
    #[cfg(ruby_gte_3_2)]
    pub fn to_u64(self) -> u64 {
        if self.is_fixnum() {
            return self.0 >> 1;
        }
        // SAFETY: checks the type itself.
        unsafe { rb_sys::rb_num2ull(self.0) }
    }

    /// Raises unless this is an Integer that fits.
    #[cfg(ruby_lt_3_2)]
    pub fn to_int(self) -> c_int {
        // SAFETY: checks the type itself.
        unsafe { rb_sys::rb_num2int(self.0) as c_int }
    }

    /// Like `Object#send`.
    #[cfg(ruby_gte_3_2)]
    pub fn send(self, method: Object, arguments: &[Object]) -> Object {
        let (count, arguments) = (arguments.len() as c_int, arguments.as_ptr().cast());
        // SAFETY: `Object` has the layout of `VALUE`, and `rb_sym2id` checks its argument.
        Object(unsafe {
            rb_sys::rb_funcallv(self.0, rb_sys::rb_sym2id(method.0), count, arguments)
        })
    }

    /// Shows `read` the bytes of a Symbol or String. `read` must not call Ruby.
    pub fn with_text<T>(self, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let string = match self {
            // SAFETY: a Symbol, which keeps its name alive.
            _ if self.is_symbol() => unsafe { rb_sys::rb_sym2str(self.0) },
            _ if self.is_string() => self.0,
            _ => return None,
        };
        // SAFETY: a live String, which nothing can change or move while Ruby is not called.
        Some(read(unsafe {
            let length = rb_sys::RSTRING_LEN(string) as usize;
            std::slice::from_raw_parts(rb_sys::RSTRING_PTR(string).cast(), length)
        }))
    }
}

#[derive(Clone, Copy)]
pub struct Hash(VALUE);

impl Hash {
    pub fn new() -> Self {
        // SAFETY: has no conditions.
        Hash(unsafe { rb_sys::rb_hash_new() })
    }

    /// Sizes its table once, where Ruby allows that.
    pub fn with_capacity(_keys: usize) -> Self {
        #[cfg(ruby_lt_3_2)]
        return Self::new();
        #[cfg(ruby_gte_3_2)]
        // SAFETY: has no conditions.
        Hash(unsafe { rb_sys::rb_hash_new_capa(_keys as c_long) })
    }

    pub fn object(self) -> Object {
        Object(self.0)
    }

    pub fn len(self) -> usize {
        // SAFETY: a live Hash.
        unsafe { rb_sys::rb_hash_size_num(self.0) as usize }
    }

    /// Like `Hash#[]`, default value included.
    pub fn get(self, key: Object) -> Object {
        // SAFETY: a live Hash and key.
        Object(unsafe { rb_sys::rb_hash_aref(self.0, key.0) })
    }

    #[cfg(ruby_gte_3_2)]
    pub fn has_key(self, key: Object) -> bool {
        let absent = rb_sys::Qundef as VALUE;
        // SAFETY: a live Hash and key.
        unsafe { rb_sys::rb_hash_lookup2(self.0, key.0, absent) != absent }
    }

    pub fn check_frozen(self) {
        // SAFETY: a live Hash.
        unsafe { rb_sys::rb_check_frozen(self.0) };
    }

    pub fn set(self, key: Object, value: Object) {
        // SAFETY: a live Hash, key and value.
        unsafe { rb_sys::rb_hash_aset(self.0, key.0, value.0) };
    }

    pub fn delete(self, key: Object) {
        // SAFETY: a live Hash and key.
        unsafe { rb_sys::rb_hash_delete(self.0, key.0) };
    }

    /// Calls `visit` with each key and value, in order.
    pub fn each<F: FnMut(Object, Object)>(self, mut visit: F) {
        unsafe extern "C" fn step<F: FnMut(Object, Object)>(
            key: VALUE,
            value: VALUE,
            visit: VALUE,
        ) -> c_int {
            // SAFETY: `each` passes its own `visit`, which outlives the walk.
            unsafe { (*(visit as *mut F))(Object(key), Object(value)) };
            rb_sys::st_retval::ST_CONTINUE as c_int
        }
        // SAFETY: a live Hash, and `step` gets the argument that it expects.
        unsafe { rb_sys::rb_hash_foreach(self.0, Some(step::<F>), &raw mut visit as VALUE) };
    }
}

/// One figure of `GC.stat`.
#[cfg(ruby_lt_3_2)]
pub fn gc_stat(key: Object) -> u64 {
    // SAFETY: checks the key itself.
    unsafe { rb_sys::rb_gc_stat(key.0) as u64 }
}

#[cold]
pub fn type_error(message: &CStr) -> ! {
    // SAFETY: the format takes one C string.
    unsafe { rb_sys::rb_raise(rb_sys::rb_eTypeError, c"%s".as_ptr(), message.as_ptr()) }
}

#[cold]
pub fn argument_error(message: String) -> ! {
    // SAFETY: we hold the GVL; the message is freed before Ruby leaves this frame.
    unsafe {
        let text = rb_sys::rb_utf8_str_new(message.as_ptr().cast(), message.len() as c_long);
        drop(message);
        rb_sys::rb_exc_raise(rb_sys::rb_exc_new_str(rb_sys::rb_eArgError, text))
    }
}

/// Runs `work`, holding back what it raises until the caller has dropped its values and calls [`resume`].
pub fn guarded(work: impl FnOnce()) -> Result<(), Error> {
    let work = || {
        work();
        Object::NIL.0
    };
    protect(work).map(drop)
}

pub fn resume(error: Error) -> ! {
    match error.error_type() {
        // SAFETY: neither kind of error owns memory, and nor does any frame between here and Ruby.
        ErrorType::Jump(tag) => unsafe { rb_sys::rb_jump_tag(*tag as c_int) },
        // SAFETY: as above.
        ErrorType::Exception(exception) => unsafe { rb_sys::rb_exc_raise(exception.as_raw()) },
        ErrorType::Error(..) => unreachable!("`guarded` only catches what Ruby raises"),
    }
}

/// Defines the method, for use from any Ractor.
pub fn define_stat_heap(ruby: &Ruby) -> Result<(), Error> {
    type Method = unsafe extern "C" fn(c_int, *const Object, VALUE) -> Object;

    unsafe extern "C" fn entry(count: c_int, arguments: *const Object, _gc: VALUE) -> Object {
        // SAFETY: Ruby passes `count` arguments.
        let (name, argument) = unsafe {
            match count {
                0 => (Object::NIL, Object::NIL),
                1 => (*arguments, Object::NIL),
                2 => (*arguments, *arguments.add(1)),
                _ => rb_sys::rb_error_arity(count, 0, 2),
            }
        };
        super::stat_heap(name, argument)
    }

    let gc = ruby.module_gc().as_raw();
    crate::gvl::for_all_ractors(ruby, || {
        // SAFETY: with an arity of -1, Ruby calls the function as a `Method`.
        guarded(|| unsafe {
            let entry = std::mem::transmute::<Method, unsafe extern "C" fn() -> VALUE>(entry);
            rb_sys::rb_define_singleton_method(gc, c"stat_heap".as_ptr(), Some(entry), -1);
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use rb_sys_test_helpers::ruby_test;

    #[ruby_test]
    fn integers_are_right_on_both_sides_of_the_fixnum_limit() {
        for number in [0, (1 << 62) - 1, 1 << 62, u64::MAX] {
            // SAFETY: an Integer.
            let read = unsafe { rb_sys::rb_num2ull(Object::integer(number).0) };
            assert_eq!(read, number);
        }
    }

    #[ruby_test]
    fn a_new_symbol_keeps_its_name_and_identity() {
        let symbol = Object::symbol("vignettes_été_64");

        assert!(symbol.is_symbol() && symbol == Object::symbol("vignettes_été_64"));
        assert_eq!(
            symbol.with_text(<[u8]>::to_vec).unwrap(),
            "vignettes_été_64".as_bytes()
        );
    }
}
