//! What a Ruby frame is called. Only for safe points.

use magnus::{rb_sys::FromRawValue, RString, Ruby, Value};
use rb_sys::VALUE;

use super::vm::defined_class;

/// A frame's function and file. Ruby's own `rb_profile_frame_full_label` makes objects, which would
/// be counted against whichever request was sampled.
pub struct Name {
    bytes: [u8; 768],
    length: usize,
    file_at: usize,
}

impl Name {
    /// # Safety
    /// `frame` came from `rb_profile_frames`, and is alive.
    pub unsafe fn of(_held: &Ruby, frame: VALUE) -> Self {
        let mut name = Self {
            bytes: [0; 768],
            length: 0,
            file_at: 0,
        };
        // SAFETY: as the caller promises. None of these functions makes an object or raises.
        unsafe {
            if let Some(class) = defined_class(frame).filter(|&it| !rb_sys::SPECIAL_CONST_P(it)) {
                let singleton = rb_sys::TEST(rb_sys::rb_profile_frame_singleton_method_p(frame));
                if owner(class, singleton)
                    .is_some_and(|it| name.add(rb_sys::rb_class_path_cached(it)))
                {
                    name.extend(if singleton { b"." } else { b"#" });
                }
            }
            if !name.add(rb_sys::rb_profile_frame_label(frame)) {
                name.add(rb_sys::rb_profile_frame_method_name(frame));
            }
            name.file_at = name.length;
            name.add(rb_sys::rb_profile_frame_path(frame));
        }
        name
    }

    /// False if `string` is nil.
    ///
    /// # Safety
    /// It is a living object.
    unsafe fn add(&mut self, string: VALUE) -> bool {
        // SAFETY: as the caller promises, and the bytes are copied at once.
        unsafe { RString::from_value(Value::from_raw(string)).map(|it| self.extend(it.as_slice())) }
            .is_some()
    }

    fn extend(&mut self, text: &[u8]) {
        let room = &mut self.bytes[self.length..];
        let count = text.len().min(room.len());
        room[..count].copy_from_slice(&text[..count]);
        self.length += count;
    }

    pub fn function(&self) -> &[u8] {
        &self.bytes[..self.file_at]
    }

    /// Empty for Ruby's built-in methods, so that their callers get the blame.
    pub fn file(&self) -> &[u8] {
        let file = &self.bytes[self.file_at..self.length];
        if file.starts_with(b"<internal:") {
            b""
        } else {
            file
        }
    }
}

/// The class or module whose name a method goes by.
///
/// # Safety
/// `class` is a living method's `defined_class`.
unsafe fn owner(class: VALUE, singleton: bool) -> Option<VALUE> {
    use rb_sys::ruby_value_type::{RUBY_T_CLASS, RUBY_T_ICLASS, RUBY_T_MODULE};
    // SAFETY: as the caller promises. An included module's stand-in has the module as its class.
    unsafe {
        let owner = match rb_sys::RB_TYPE(class) {
            RUBY_T_ICLASS => (*(class as *const rb_sys::RBasic)).klass,
            #[cfg(ruby_gte_3_2)]
            RUBY_T_CLASS if singleton => rb_sys::rb_class_attached_object(class),
            #[cfg(ruby_lt_3_2)]
            RUBY_T_CLASS if singleton => {
                rb_sys::rb_attr_get(class, rb_sys::rb_intern(c"__attached__".as_ptr()))
            }
            _ => class,
        };
        matches!(rb_sys::RB_TYPE(owner), RUBY_T_CLASS | RUBY_T_MODULE).then_some(owner)
    }
}
