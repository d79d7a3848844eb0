//! What can go wrong with a heap or a block, and the checks of arguments.

use magnus::value::Opaque;
use magnus::{prelude::*, Error, ExceptionClass, Fixnum, Integer, RClass, Ruby, Value};
use once_cell::sync::OnceCell;
use rockpool_pools::MAX_NAMED_HEAPS;

/// The pools' biggest block.
const MAX_BLOCK_BYTES: usize = 1 << 40;

/// Becomes an [`Error`] without calling Ruby, so the books may still be locked.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Closed,
    Freed,
    OverLimit {
        size: usize,
        used: usize,
        limit: usize,
    },
    OutOfBounds {
        offset: i64,
        length: usize,
        size: usize,
    },
    TooManyHeaps,
    NoMemory,
}

struct Classes {
    base: Opaque<ExceptionClass>,
    closed: Opaque<ExceptionClass>,
    freed: Opaque<ExceptionClass>,
    limit: Opaque<ExceptionClass>,
}

static CLASSES: OnceCell<Classes> = OnceCell::new();

impl Fault {
    pub fn may_pass_after_collecting(self) -> bool {
        match self {
            Self::OverLimit { size, limit, .. } => size <= limit,
            Self::TooManyHeaps | Self::NoMemory => true,
            Self::Closed | Self::Freed | Self::OutOfBounds { .. } => false,
        }
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        // SAFETY: only methods that Ruby has called turn faults into errors.
        let ruby = unsafe { Ruby::get_unchecked() };
        let classes = CLASSES.get().expect("the classes are defined");
        match fault {
            Fault::Closed => Error::new(ruby.get_inner(classes.closed), "the heap is closed"),
            Fault::Freed => Error::new(ruby.get_inner(classes.freed), "the block has been freed"),
            Fault::OverLimit { size, used, limit } => Error::new(
                ruby.get_inner(classes.limit),
                format!("a block of {size} bytes would pass the heap's limit of {limit} bytes ({used} in use)"),
            ),
            Fault::OutOfBounds { offset, length, size } => Error::new(
                ruby.exception_index_error(),
                format!("{length} bytes at offset {offset} are outside a block of {size} bytes"),
            ),
            Fault::TooManyHeaps => Error::new(
                ruby.get_inner(classes.base),
                format!("{MAX_NAMED_HEAPS} heaps are open, which is the most there can be"),
            ),
            Fault::NoMemory => Error::new(ruby.exception_no_mem_error(), "failed to allocate memory"),
        }
    }
}

#[cold]
pub fn wrong_type(ruby: &Ruby, what: &str, expected: &str, value: Value) -> Error {
    let class = value.class().inspect();
    Error::new(
        ruby.exception_type_error(),
        format!("the {what} must be {expected}, not {class}"),
    )
}

/// Converts nothing, so that no Ruby code runs and no fraction is lost.
#[inline]
pub fn integer(ruby: &Ruby, what: &str, value: Value) -> Result<i64, Error> {
    #[cold]
    fn refuse(ruby: &Ruby, what: &str, value: Value) -> Error {
        match Integer::from_value(value) {
            Some(_) if what == "offset" => Error::new(
                ruby.exception_index_error(),
                "the offset is outside any block",
            ),
            Some(_) => Error::new(
                ruby.exception_arg_error(),
                format!("the {what} is far out of range"),
            ),
            None => wrong_type(ruby, what, "an Integer", value),
        }
    }
    Fixnum::from_value(value)
        .map(Fixnum::to_i64)
        .ok_or_else(|| refuse(ruby, what, value))
}

#[inline]
pub fn count(ruby: &Ruby, what: &str, value: Value) -> Result<usize, Error> {
    let number = integer(ruby, what, value)?;
    usize::try_from(number).map_err(|_| bad_number(ruby, what, number, "must not be negative"))
}

#[inline]
pub fn size(ruby: &Ruby, value: Value) -> Result<usize, Error> {
    match count(ruby, "size", value)? {
        size @ ..=MAX_BLOCK_BYTES => Ok(size),
        size => Err(bad_number(
            ruby,
            "size",
            size as i64,
            "must be at most 1 TiB",
        )),
    }
}

#[cold]
fn bad_number(ruby: &Ruby, what: &str, number: i64, rule: &str) -> Error {
    Error::new(
        ruby.exception_arg_error(),
        format!("the {what} {rule}, but is {number}"),
    )
}

pub fn init(ruby: &Ruby, heap: RClass) -> Result<(), Error> {
    let define = |name, parent| {
        let class = heap.define_error(name, parent)?;
        magnus::gc::register_mark_object(class);
        Ok::<_, Error>(class)
    };
    let base = define("Error", ruby.exception_standard_error())?;
    let classes = Classes {
        base: base.into(),
        closed: define("ClosedError", base)?.into(),
        freed: define("FreedError", base)?.into(),
        limit: define("LimitError", base)?.into(),
    };
    CLASSES.get_or_init(|| classes);
    Ok(())
}
