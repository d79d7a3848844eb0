//! `Rockpool::Heap`: pool memory under a name, from Ruby.

mod abi;
mod block;
mod books;
mod collector;
mod fault;
mod ticket;

use std::ffi::{c_void, CString};

use magnus::scan_args::{get_kwargs, scan_args};
use magnus::{method, prelude::*, Error, RModule, RString, Ruby, Symbol, Value};
use rockpool_abi::names;

use crate::gvl::for_all_ractors;
use books::Books;
use fault::Fault;
use ticket::{Kind, Ticket};

static HEAP: Kind = Kind::new(c"Rockpool::Heap", abandon, None);

extern "C" fn abandon(data: *mut c_void) {
    if let Some(heap) = ticket::number(data) {
        Books::lock().abandon(heap);
    }
}

extern "C" fn allocate(class: rb_sys::VALUE) -> rb_sys::VALUE {
    HEAP.blank_of_class(class)
}

fn initialize(ruby: &Ruby, heap: Ticket, arguments: &[Value]) -> Result<(), Error> {
    let arguments = scan_args::<(Value,), (), (), (), _, ()>(arguments)?;
    let (limit,): (Option<Option<Value>>,) =
        get_kwargs::<_, (), _, ()>(arguments.keywords, &[], &["limit"])?.optional;
    let limit = limit
        .flatten()
        .map(|limit| fault::count(ruby, "limit", limit))
        .transpose()?;
    let name = checked_name(ruby, arguments.required.0)?;
    if heap.number().is_some() {
        return Err(Error::new(
            ruby.exception_type_error(),
            "the heap is open already",
        ));
    }
    books::guard_forks();
    heap.set(Some(collecting_if_short(ruby, || {
        Books::lock().open(&name, limit)
    })?));
    Ok(())
}

fn checked_name(ruby: &Ruby, name: Value) -> Result<CString, Error> {
    let text: RString = match (Symbol::from_value(name), RString::from_value(name)) {
        (Some(symbol), _) => symbol.funcall("name", ())?,
        (_, Some(string)) => string,
        _ => return Err(fault::wrong_type(ruby, "name", "a Symbol or String", name)),
    };
    // SAFETY: copied before Ruby is called again. This much is enough to tell that it is too long.
    let bytes: Vec<u8> = unsafe { text.as_slice() }
        .iter()
        .copied()
        .take(80)
        .collect();
    match names::check(&bytes) {
        Ok(()) => Ok(CString::new(bytes).expect("a name has no zero byte")),
        Err(why) => Err(Error::new(
            ruby.exception_arg_error(),
            format!("the heap name \"{}\" {why}", bytes.escape_ascii()),
        )),
    }
}

/// Like Ruby when it runs out of files, tries again after a collection: garbage may hold what it takes.
#[inline(always)]
fn collecting_if_short<T>(ruby: &Ruby, attempt: impl Fn() -> Result<T, Fault>) -> Result<T, Error> {
    #[cold]
    fn retry<T>(
        ruby: &Ruby,
        fault: Fault,
        attempt: impl Fn() -> Result<T, Fault>,
    ) -> Result<T, Error> {
        if !fault.may_pass_after_collecting() {
            return Err(fault.into());
        }
        collector::collect(ruby)?;
        Ok(attempt()?)
    }
    attempt().or_else(|fault| retry(ruby, fault, attempt))
}

fn alloc(ruby: &Ruby, heap: Ticket, size: Value) -> Result<Ticket, Error> {
    let size = fault::size(ruby, size)?;
    let block = block::blank(ruby);
    let attempt = || Books::lock().allocate(heap.number().ok_or(Fault::Closed)?, size);
    block.set(Some(collecting_if_short(ruby, attempt)?));
    Ok(block)
}

fn close(heap: Ticket) {
    if let Some(heap) = heap.number() {
        Books::lock().close(heap);
    }
}

fn read<T>(heap: Ticket, read: impl FnOnce(&books::Account) -> T) -> Option<T> {
    Some(read(Books::lock().account(heap.number()?)))
}

fn name(ruby: &Ruby, heap: Ticket) -> Option<Symbol> {
    read(heap, |account| account.name.clone()).map(|name| ruby.to_symbol(name))
}

fn size(heap: Ticket) -> usize {
    read(heap, |account| account.bytes).unwrap_or(0)
}

fn limit(heap: Ticket) -> Option<usize> {
    read(heap, |account| account.limit)?
}

fn is_closed(heap: Ticket) -> bool {
    read(heap, books::Account::is_open) != Some(true)
}

fn inspect(heap: Ticket) -> String {
    let describe = |account: &books::Account| match account.limit {
        _ if !account.is_open() => format!("{} closed", account.name),
        Some(limit) => format!("{} {} of {limit} bytes", account.name, account.bytes),
        None => format!("{} {} bytes", account.name, account.bytes),
    };
    format!(
        "#<Rockpool::Heap {}>",
        read(heap, describe).as_deref().unwrap_or("closed")
    )
}

fn refuse_copy(ruby: &Ruby, _: Value, _: Value) -> Result<(), Error> {
    Err(Error::new(
        ruby.exception_type_error(),
        "a heap cannot be copied; open its name again instead",
    ))
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    abi::init(ruby, rockpool)?;
    collector::init(ruby);
    let class = rockpool.define_class("Heap", ruby.class_object())?;
    fault::init(ruby, class)?;
    ticket::define_allocator(class, allocate);
    for_all_ractors(ruby, || {
        class.define_private_method("initialize", method!(initialize, -1))?;
        class.define_private_method("initialize_copy", method!(refuse_copy, 1))?;
        class.define_method("alloc", method!(alloc, 1))?;
        class.define_method("close", method!(close, 0))?;
        class.define_method("closed?", method!(is_closed, 0))?;
        class.define_method("name", method!(name, 0))?;
        class.define_method("size", method!(size, 0))?;
        class.define_method("limit", method!(limit, 0))?;
        class.define_method("inspect", method!(inspect, 0))?;
        block::init(ruby, rockpool)
    })
}
