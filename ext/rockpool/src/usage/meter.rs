//! `Rockpool::Meter`: the span of a request or job, which may run in several parts and threads.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use magnus::rb_sys::{protect, FromRawValue};
use magnus::{function, method, prelude::*, typed_data::Obj, DataTypeFunctions, TypedData};
use magnus::{Error, RModule, RString, Ruby, Value};

use super::{fibers, gc::Counts, idle::InFlight, report::Usage, with_endpoint};
use super::{snapshot::Snapshot, span::Span, threads::Thread};

#[derive(DataTypeFunctions, TypedData)]
#[magnus(class = "Rockpool::Meter", free_immediately, size, wb_protected)]
struct Meter {
    span: Arc<Span>,
    /// Parts of the work that have yet to finish.
    parts: Cell<u32>,
    /// Ends with the last part, or with this object if a server never closes the body.
    in_flight: RefCell<Option<InFlight>>,
}

impl Meter {
    fn start(ruby: &Ruby) -> Result<Self, Error> {
        let thread = Thread::current();
        let (before, _) = Snapshot::take(ruby, &thread, Counts::read())?;
        let span = Span::work(before);
        // In a busy server, watching the other threads would be dear and would come to the same.
        #[cfg(ruby_lt_3_2)]
        if InFlight::any() && fibers::find(&thread, |span| span.is_work).is_none() {
            span.state.borrow_mut().mixed = super::neighbours::are_many();
        }
        Ok(Self {
            span,
            parts: Cell::new(1),
            in_flight: RefCell::new(Some(InFlight::begin())),
        })
    }

    fn is_running(&self) -> bool {
        self.span.is_open()
            && fibers::find(&Thread::current(), |span| Arc::ptr_eq(span, &self.span)).is_some()
    }

    fn run(ruby: &Ruby, meter: &Self) -> Result<Value, Error> {
        if meter.is_running() {
            return ruby.yield_values(());
        }
        fibers::enter(ruby, Thread::current(), meter.span.clone(), Counts::read());
        let value = ruby.yield_values(());
        fibers::leave(&Thread::current(), Counts::read());
        value
    }

    fn usage(ruby: &Ruby, meter: &Self) -> Result<Obj<Usage>, Error> {
        let (thread, now) = (Thread::current(), Counts::read());
        fibers::settle(&thread, now);
        let (after, _) = Snapshot::take(ruby, &thread, now)?;
        Ok(ruby.obj_wrap(Usage::new(Some(&meter.span), after, ruby.qnil().as_value())))
    }

    fn add_part(&self) -> bool {
        let unfinished = self.parts.get() > 0;
        self.parts.set(self.parts.get() + u32::from(unfinished));
        unfinished
    }

    /// Answers with the usage if that was the last part.
    fn finish_part(ruby: &Ruby, meter: &Self) -> Result<Option<Obj<Usage>>, Error> {
        if meter.parts.replace(meter.parts.get().saturating_sub(1)) != 1 {
            return Ok(None);
        }
        if let Some(in_flight) = meter.in_flight.take() {
            in_flight.finish();
        }
        let usage = Self::usage(ruby, meter);
        meter.span.close();
        usage.map(Some)
    }

    fn endpoint(ruby: &Ruby, meter: &Self) -> Result<Option<Value>, Error> {
        let name = meter.span.state.borrow().endpoint.clone();
        name.map(|name| interned(ruby, &name)).transpose()
    }
}

/// A frozen UTF-8 string, which is a new object only the first time.
fn interned(_held: &Ruby, bytes: &[u8]) -> Result<Value, Error> {
    let (start, length) = (bytes.as_ptr().cast(), bytes.len() as _);
    // SAFETY: we hold the GVL; Ruby copies the bytes and returns a live string.
    unsafe {
        protect(|| rb_sys::rb_enc_interned_str(start, length, rb_sys::rb_utf8_encoding()))
            .map(|string| Value::from_raw(string))
    }
}

fn endpoint(ruby: &Ruby) -> Result<Option<Value>, Error> {
    let name = with_endpoint(<[u8]>::to_vec);
    name.map(|name| interned(ruby, &name)).transpose()
}

fn set_endpoint(name: Option<RString>) {
    // SAFETY: the bytes are copied before Ruby runs again.
    let name = name.map(|name| unsafe { name.as_slice() }.into());
    if let Some(span) = fibers::find(&Thread::current(), |span| span.is_work) {
        span.state.borrow_mut().endpoint = name;
    }
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let class = rockpool.define_class("Meter", ruby.class_object())?;
    Meter::class(ruby);
    class.define_singleton_method("start", function!(Meter::start, 0))?;
    class.define_singleton_method("current_endpoint", function!(endpoint, 0))?;
    class.define_singleton_method("current_endpoint=", function!(set_endpoint, 1))?;
    class.define_method("run", method!(Meter::run, 0))?;
    class.define_method("running?", method!(Meter::is_running, 0))?;
    class.define_method("usage", method!(Meter::usage, 0))?;
    class.define_method("endpoint", method!(Meter::endpoint, 0))?;
    class.define_method("add_part", method!(Meter::add_part, 0))?;
    class.define_method("finish_part", method!(Meter::finish_part, 0))
}
