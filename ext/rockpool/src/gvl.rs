//! Running native code while other Ruby threads and Ractors go on.

use std::ffi::c_void;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::ptr::null_mut;

use magnus::{rb_sys::protect, Error, Ruby};

/// Runs `work` on this thread with the GVL released. `work` must not touch Ruby.
///
/// Nothing interrupts `work`. An exception that is due meanwhile, from a signal or `Thread#raise`,
/// comes back as the error.
pub fn without_gvl<T: Send>(_held: &Ruby, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    let mut work = Some(work);
    let mut outcome = None;
    let mut call = || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    let mut call: &mut dyn FnMut() = &mut call;

    protect(|| {
        let call = (&raw mut call).cast();
        // SAFETY: we hold the GVL, and `call` outlives this call, which is its only user.
        unsafe { rb_sys::rb_thread_call_without_gvl(Some(enter), call, None, null_mut()) };
        rb_sys::Qnil as rb_sys::VALUE
    })?;

    let outcome = outcome.expect("Ruby runs the function unless it raises");
    Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

unsafe extern "C" fn enter(call: *mut c_void) -> *mut c_void {
    // SAFETY: `without_gvl` passes a live `&mut dyn FnMut()`, which catches its own panics.
    unsafe { (*call.cast::<&mut dyn FnMut()>())() };
    null_mut()
}

/// Lets any Ractor call the methods that `define` defines. They must be safe to run in parallel.
pub fn for_all_ractors<T>(_held: &Ruby, define: impl FnOnce() -> T) -> T {
    // SAFETY: only sets a flag of the current Ruby thread.
    let allow = |flag| unsafe { rb_sys::rb_ext_ractor_safe(flag) };
    allow(true);
    let result = define();
    allow(false);
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use rb_sys_test_helpers::ruby_test;
    use std::io::{Read, Write};
    use std::os::{fd::IntoRawFd, unix::net::UnixStream};
    use std::time::Duration;

    #[ruby_test]
    fn other_ruby_threads_run_meanwhile() {
        let ruby = Ruby::get().unwrap();
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        let echo = format!(
            "Thread.new(IO.new({})) {{ |io| io.syswrite(io.sysread(1)) }}",
            theirs.into_raw_fd()
        );
        let _: magnus::Value = ruby.eval(&echo).unwrap();

        let answer = without_gvl(&ruby, || {
            let mut answer = [0];
            ours.write_all(b"x")?;
            ours.read_exact(&mut answer).map(|()| answer)
        });

        assert_eq!(&answer.unwrap().unwrap(), b"x");
    }

    #[ruby_test]
    fn a_panic_reaches_the_caller_once_the_gvl_is_back() {
        let ruby = Ruby::get().unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            without_gvl::<()>(&ruby, || panic!("expected"))
        }));

        assert!(outcome.is_err());
        assert_eq!(ruby.eval::<u8>("1 + 1").unwrap(), 2);
    }
}
