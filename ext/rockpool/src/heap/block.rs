//! `Rockpool::Block`: bytes in a heap, with every access checked.
//!
//! Each method looks at its block last, once nothing more can run Ruby code or free it.

use std::ffi::c_void;

use magnus::value::Opaque;
use magnus::{method, prelude::*, Error, RClass, RModule, RString, Ruby, Value};
use once_cell::sync::OnceCell;

use super::books::Books;
use super::collecting_if_short;
use super::fault::{self, Fault};
use super::ticket::{self, Kind, Ticket};

static BLOCK: Kind = Kind::new(c"Rockpool::Block", collect, Some(memsize));
static CLASS: OnceCell<Opaque<RClass>> = OnceCell::new();

extern "C" fn collect(data: *mut c_void) {
    if let Some(block) = ticket::number(data) {
        Books::lock().forget(block);
    }
}

extern "C" fn memsize(data: *const c_void) -> rb_sys::size_t {
    ticket::number(data).map_or(0, |block| Books::lock().footprint(block)) as _
}

#[inline]
pub fn blank(ruby: &Ruby) -> Ticket {
    BLOCK.blank(ruby.get_inner(*CLASS.get().expect("the class is defined")))
}

#[inline]
fn number(block: Ticket) -> Result<usize, Fault> {
    block.number().ok_or(Fault::Freed)
}

#[inline]
fn with_bytes<T>(block: Ticket, work: impl FnOnce(&mut [u8]) -> T) -> Result<T, Fault> {
    Books::lock().bytes(number(block)?).map(work)
}

#[inline]
fn with_range(
    block: Ticket,
    offset: i64,
    length: usize,
    work: impl FnOnce(&mut [u8]),
) -> Result<(), Fault> {
    with_bytes(block, |bytes| {
        let size = bytes.len();
        let range = usize::try_from(offset)
            .ok()
            .and_then(|start| bytes.get_mut(start..)?.get_mut(..length));
        range.map(work).ok_or(Fault::OutOfBounds {
            offset,
            length,
            size,
        })
    })?
}

fn size(block: Ticket) -> Result<usize, Error> {
    Ok(with_bytes(block, |bytes| bytes.len())?)
}

fn address(block: Ticket) -> Result<usize, Error> {
    Ok(with_bytes(block, |bytes| bytes.as_ptr() as usize)?)
}

fn read(ruby: &Ruby, block: Ticket, offset: Value, length: Value) -> Result<RString, Error> {
    let (offset, length) = (
        fault::integer(ruby, "offset", offset)?,
        fault::count(ruby, "length", length)?,
    );
    // Before the String is made, so that a wild length costs nothing.
    with_range(block, offset, length, |_| ())?;
    // SAFETY: the new String has room for `length` bytes, and is filled before anyone can see it.
    unsafe {
        let text = rb_sys::rb_str_new(std::ptr::null(), length as _);
        let into = rb_sys::RSTRING_PTR(text).cast_mut().cast::<u8>();
        with_range(block, offset, length, |bytes| {
            into.copy_from_nonoverlapping(bytes.as_ptr(), length)
        })?;
        RString::try_convert(magnus::rb_sys::FromRawValue::from_raw(text))
    }
}

fn write(ruby: &Ruby, block: Ticket, offset: Value, text: Value) -> Result<usize, Error> {
    block.value().check_frozen()?;
    let offset = fault::integer(ruby, "offset", offset)?;
    let text = RString::from_value(text)
        .ok_or_else(|| fault::wrong_type(ruby, "data", "a String", text))?;
    // SAFETY: nothing can change the String, since Ruby is not called until the copy is done.
    let text = unsafe { text.as_slice() };
    with_range(block, offset, text.len(), |bytes| {
        bytes.copy_from_slice(text)
    })?;
    Ok(text.len())
}

fn resize(ruby: &Ruby, block: Ticket, size: Value) -> Result<Ticket, Error> {
    block.value().check_frozen()?;
    let size = fault::size(ruby, size)?;
    collecting_if_short(ruby, || Books::lock().resize(number(block)?, size))?;
    Ok(block)
}

fn free(block: Ticket) -> Result<(), Error> {
    block.value().check_frozen()?;
    Books::lock().free(number(block)?)?;
    block.set(None);
    Ok(())
}

fn is_freed(block: Ticket) -> bool {
    with_bytes(block, |_| ()).is_err()
}

fn inspect(block: Ticket) -> String {
    with_bytes(block, |bytes| {
        format!(
            "#<Rockpool::Block {} bytes at {:p}>",
            bytes.len(),
            bytes.as_ptr()
        )
    })
    .unwrap_or_else(|_| "#<Rockpool::Block freed>".into())
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let class = rockpool.define_class("Block", ruby.class_object())?;
    magnus::gc::register_mark_object(class);
    CLASS.get_or_init(|| class.into());
    class.undef_default_alloc_func();
    class.define_method("size", method!(size, 0))?;
    class.define_method("address", method!(address, 0))?;
    class.define_method("read", method!(read, 2))?;
    class.define_method("write", method!(write, 2))?;
    class.define_method("resize", method!(resize, 1))?;
    class.define_method("free", method!(free, 0))?;
    class.define_method("freed?", method!(is_freed, 0))?;
    class.define_method("inspect", method!(inspect, 0))
}
