//! Which spans the running fiber works for.
//!
//! - A fiber inside a span of its own stays with the spans that it had when it entered that one.
//! - Any other works for whoever resumes it, as an Enumerator's does.
//! - Under a fiber scheduler, that resumer is mostly the event loop. There a fiber keeps working for
//!   the spans in which it began, and for a resumer's only if those include them.

use std::ptr::null_mut;
use std::sync::Arc;

use magnus::rb_sys::FromRawValue;
use magnus::value::LazyId;
use magnus::{prelude::*, DataTypeFunctions, Error, RModule, RTypedData, Ruby, TypedData, Value};
use rb_sys::{rb_event_flag_t, ID, VALUE};

use super::confined::Confined;
use super::span::Span;
use super::tally::{Counts, Tally};
use super::threads::Thread;

type Spans = Vec<Arc<Span>>;

#[derive(Default)]
struct Fiber {
    /// Outermost first. The last `own` are those that this fiber has entered itself.
    spans: Spans,
    own: usize,
    /// The spans in which it began.
    home: Spans,
    /// A scheduler is running, and `spans` are a resumer's.
    on_loan: bool,
    /// It is running, or waits in the chain.
    in_chain: bool,
}

type SharedFiber = Arc<Confined<Fiber>>;

/// Ties our record to a Ruby fiber, in an instance variable that Ruby code cannot see.
#[derive(DataTypeFunctions, TypedData)]
#[magnus(class = "Rockpool::FiberRecord", free_immediately, wb_protected)]
struct Record(SharedFiber);

static RECORD: LazyId = LazyId::new("__rockpool__");

/// A thread's fibers, each above the one that resumed it. The last is running.
#[derive(Default)]
pub struct Chain {
    fibers: Vec<SharedFiber>,
    /// The thread's counters when they were last credited.
    settled: Tally,
    #[cfg(ruby_lt_3_2)]
    neighbours: Option<super::neighbours::Activity>,
}

impl Chain {
    /// Credits the running fiber's spans with all that its thread has done since the last time.
    fn settle(&mut self, thread: &Arc<Thread>, now: Counts, _next: &[Arc<Span>]) {
        let reading = thread.read(now);
        let running = self.fibers.last().map(|fiber| fiber.borrow());
        let spans = running.as_ref().map_or(&[][..], |fiber| &fiber.spans);
        #[cfg(ruby_gte_3_2)]
        let mixed = false;
        #[cfg(ruby_lt_3_2)]
        let mixed = {
            let matters = (spans.iter().chain(_next)).any(|span| !span.state.borrow().mixed);
            let activity = matters.then(super::neighbours::activity).flatten();
            std::mem::replace(&mut self.neighbours, activity) != activity || activity.is_none()
        };
        for span in spans {
            let mut state = span.state.borrow_mut();
            state.tally.credit(self.settled, reading);
            state.mixed |= mixed;
        }
        self.settled = reading;
    }

    fn push(&mut self, fiber: SharedFiber) {
        fiber.borrow_mut().in_chain = true;
        self.fibers.push(fiber);
    }

    /// Drops the fibers above `target`, or all if it is not in the chain.
    fn return_to(&mut self, target: &SharedFiber) {
        while let Some(top) = self.fibers.last().filter(|top| !Arc::ptr_eq(top, target)) {
            top.borrow_mut().in_chain = false;
            self.fibers.pop();
        }
    }

    fn open_spans(&self) -> Spans {
        let running = self.fibers.last();
        running.map_or_else(Vec::new, |fiber| open(&fiber.borrow().spans))
    }
}

fn open(spans: &[Arc<Span>]) -> Spans {
    let open = spans.iter().filter(|span| span.is_open());
    open.cloned().collect()
}

fn includes(spans: &[Arc<Span>], span: &Arc<Span>) -> bool {
    spans.iter().any(|other| Arc::ptr_eq(other, span))
}

impl Fiber {
    fn resumed_by(&mut self, resumer: Spans, scheduled: bool) {
        self.home.retain(|span| span.is_open());
        let lent = !scheduled || self.home.iter().all(|span| includes(&resumer, span));
        self.on_loan = lent && scheduled;
        self.spans = if lent { resumer } else { self.home.clone() };
    }
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    rockpool.define_class("FiberRecord", ruby.class_object())?;
    Record::class(ruby);
    let _: Value = rockpool.funcall("private_constant", ("FiberRecord",))?;
    LazyId::force(&RECORD, ruby);
    follow_switches(ruby);
    Ok(())
}

/// Ruby keeps such hooks for each Ractor.
fn follow_switches(_held: &Ruby) {
    let event = rb_sys::RUBY_EVENT_FIBER_SWITCH;
    // SAFETY: we hold the GVL, and the hook lasts as long as the process.
    unsafe {
        rb_sys::rb_remove_event_hook(Some(on_switch));
        rb_sys::rb_add_event_hook(Some(on_switch), event, rb_sys::Qnil as VALUE);
    }
}

/// The running fiber's record, and whether it had none before.
fn running_fiber(ruby: &Ruby) -> (SharedFiber, bool) {
    // SAFETY: we hold the GVL.
    let fiber = unsafe { Value::from_raw(rb_sys::rb_fiber_current()) };
    let fiber = RTypedData::from_value(fiber).expect("a fiber is typed data");
    if let Ok(Some(Record(known))) = fiber.ivar_get::<_, Option<&Record>>(*RECORD) {
        return (known.clone(), false);
    }
    let record = SharedFiber::default();
    // A frozen fiber takes no record, and so works for nobody after its first pause.
    let _ = fiber.ivar_set(*RECORD, ruby.obj_wrap(Record(record.clone())));
    (record, true)
}

/// Runs in the fiber that takes over, both when it begins and when it resumes.
extern "C" fn on_switch(_: rb_event_flag_t, _: VALUE, _: VALUE, _: ID, _: VALUE) {
    // SAFETY: Ruby runs event hooks with the GVL.
    let ruby = unsafe { Ruby::get_unchecked() };
    let (fiber, unknown) = running_fiber(&ruby);
    let mut frame: VALUE = 0;
    // SAFETY: we hold the GVL, and there is room for the one frame that we ask for.
    let (begins, scheduled) = unsafe {
        (
            unknown && rb_sys::rb_profile_frames(0, 1, &mut frame, null_mut()) == 0,
            rb_sys::rb_fiber_scheduler_get() != rb_sys::Qnil as VALUE,
        )
    };

    let thread = Thread::current();
    let mut chain = thread.fibers.borrow_mut();
    let resumer = chain.open_spans();
    if !(resumer.is_empty() && fiber.borrow().spans.is_empty() && fiber.borrow().home.is_empty()) {
        chain.settle(&thread, Counts::read(), &fiber.borrow().spans);
    }
    if fiber.borrow().in_chain {
        return chain.return_to(&fiber);
    }
    if begins {
        let mut fiber = fiber.borrow_mut();
        (fiber.home, fiber.spans) = (resumer.clone(), resumer);
    } else if unknown {
        // Only a thread's first fiber runs without our having seen it begin.
        chain.return_to(&fiber);
    } else if fiber.borrow().own == 0 {
        fiber.borrow_mut().resumed_by(resumer, scheduled);
    }
    chain.push(fiber);
}

/// Makes the running fiber work for `span` as well, until the matching [`leave`].
pub fn enter(ruby: &Ruby, thread: Arc<Thread>, span: Arc<Span>, mut now: Counts) {
    if thread.fibers.borrow().fibers.is_empty() {
        if !super::ractors::is_main() {
            follow_switches(ruby);
        }
        let (fiber, _) = running_fiber(ruby);
        fiber.borrow_mut().spans.reserve(4);
        thread.fibers.borrow_mut().push(fiber);
        now = Counts::read();
    }
    let mut chain = thread.fibers.borrow_mut();
    chain.settle(&thread, now, std::slice::from_ref(&span));
    let mut fiber = chain.fibers.last().expect("pushed above").borrow_mut();
    // What wakes a task, such as the request that frees a lock, is not what it then works for.
    if std::mem::take(&mut fiber.on_loan) {
        fiber.spans = open(&fiber.home);
    }
    fiber.spans.push(span);
    fiber.own += 1;
}

/// Ends the running fiber's last [`enter`], and returns its span.
pub fn leave(thread: &Arc<Thread>, now: Counts) -> Option<Arc<Span>> {
    let mut chain = thread.fibers.borrow_mut();
    chain.settle(thread, now, &[]);
    let mut fiber = chain.fibers.last()?.borrow_mut();
    fiber.own = fiber.own.checked_sub(1)?;
    fiber.spans.pop()
}

/// Brings the tallies of the running fiber's spans up to date.
pub fn settle(thread: &Arc<Thread>, now: Counts) {
    thread.fibers.borrow_mut().settle(thread, now, &[]);
}

/// The innermost of the running fiber's open spans that `wanted` accepts.
pub fn find(thread: &Thread, wanted: impl Fn(&Arc<Span>) -> bool) -> Option<Arc<Span>> {
    let chain = thread.fibers.try_borrow().ok()?;
    let fiber = chain.fibers.last()?.try_borrow().ok()?;
    let is_open = |span: &Span| span.state.try_borrow().is_ok_and(|state| !state.closed);
    let mut spans = fiber.spans.iter().rev();
    spans.find(|span| is_open(span) && wanted(span)).cloned()
}

/// Calls `read` with the endpoint of the request or job that the running fiber works for.
///
/// Needs the GVL. It may interrupt any of this module's own work, as a sample of malloc does.
pub fn with_endpoint<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let span = find(&*Thread::existing()?, |span| span.is_work)?;
    let state = span.state.try_borrow().ok()?;
    state.endpoint.as_deref().map(read)
}
