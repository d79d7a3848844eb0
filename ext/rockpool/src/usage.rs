//! What a block, request or job costs in memory, apart from everything that runs beside it.
//!
//! Ruby counts objects and collections for the whole process, and the pools count malloc for each
//! native thread. Two steps turn those into one piece of work's figures, at no cost per object:
//!
//! ```text
//!   gc, pools     the counters as they are kept
//!       |         read whenever the GVL changes hands
//!   threads       counters of each Ruby thread
//!       |         read whenever a span is entered or left, or the fiber changes
//!   fibers        a tally for each span that the running fiber works for
//!       |
//!   report        Rockpool::Usage, with process-wide figures from two snapshots
//! ```

mod confined;
mod fibers;
mod gc;
mod idle;
mod meter;
#[cfg(ruby_lt_3_2)]
mod neighbours;
mod ractors;
mod report;
mod snapshot;
mod span;
mod tally;
mod threads;

use magnus::{function, prelude::*, typed_data::Obj, Error, RModule, Ruby, Value};

pub use fibers::with_endpoint;
use report::Usage;
use snapshot::Snapshot;
use span::Span;
use threads::Thread;

fn measure(ruby: &Ruby) -> Result<Obj<Usage>, Error> {
    if !ruby.block_given() {
        return Err(Error::new(
            ruby.exception_arg_error(),
            "Rockpool.measure needs a block",
        ));
    }
    let thread = Thread::current();
    let (before, now) = Snapshot::take(ruby, &thread, gc::Counts::read())?;
    fibers::enter(ruby, thread, Span::block(before), now);

    // This frame owns nothing here, because it is never unwound if its fiber is abandoned.
    let value: Result<Value, Error> = ruby.yield_values(());

    let (thread, now) = (Thread::current(), gc::Counts::read());
    let span = fibers::leave(&thread, now).inspect(|span| span.close());
    let value = value?;
    let (after, _) = Snapshot::take(ruby, &thread, now)?;
    Ok(ruby.obj_wrap(Usage::new(span.as_deref(), after, value)))
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    gc::init(ruby)?;
    ractors::init(ruby)?;
    #[cfg(ruby_lt_3_2)]
    neighbours::init(ruby)?;
    threads::init(ruby);
    fibers::init(ruby, rockpool)?;
    crate::gvl::for_all_ractors(ruby, || {
        report::init(ruby, rockpool)?;
        rockpool.define_singleton_method("measure", function!(measure, 0))
    })?;
    meter::init(ruby, rockpool)?;
    idle::init(ruby, rockpool)
}
