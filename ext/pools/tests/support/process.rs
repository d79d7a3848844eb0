//! The pools are one to a process, so each test gets a process of its own.

use std::ffi::c_void;
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Once;
use std::time::{Duration, Instant};

use rockpool_pools as pools;

const PATIENCE: Duration = Duration::from_secs(60);

/// How much longer than usual the tests run.
pub fn scale() -> u32 {
    std::env::var("SCALE").map_or(1, |text| text.parse().expect("SCALE is a whole number"))
}

/// The system that the pools find themselves on.
#[derive(Clone, Copy, Debug)]
pub struct System {
    /// Whether the purging thread runs, a hundred times as often as usual.
    pub purger: bool,
    /// Only the checking build can simulate pages bigger than the kernel's.
    pub page_size: usize,
}

impl System {
    pub const QUIET: Self = Self {
        purger: false,
        page_size: 4 << 10,
    };
    pub const PURGING: Self = Self {
        purger: true,
        ..Self::QUIET
    };
    pub const PAGE_SIZES: &[usize] = if cfg!(feature = "checking") {
        &[4 << 10, 16 << 10, 64 << 10]
    } else {
        &[4 << 10]
    };

    /// Call it before the first allocation.
    pub fn install(self) {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            pools::on_fork(
                pools::before_fork,
                pools::after_fork_in_parent,
                pools::after_fork_in_child,
            )
        });
        pools::configure(if self.purger {
            b"ROCKPOOL_DECAY=10ms"
        } else {
            b"ROCKPOOL_BACKGROUND_THREAD=off"
        });
        #[cfg(feature = "checking")]
        pools::faults::simulate_page_size(self.page_size);
    }

    /// Runs a test on fresh pools.
    pub fn attempt(self, test: impl FnOnce()) -> Result<(), String> {
        in_child(|| {
            self.install();
            test();
        })
    }

    #[track_caller]
    pub fn run(self, test: impl FnOnce()) {
        if let Err(fault) = self.attempt(test) {
            panic!("on {self:?}: {fault}");
        }
    }

    #[track_caller]
    pub fn run_on_each_page_size(self, test: impl Fn()) {
        for &page_size in Self::PAGE_SIZES {
            Self { page_size, ..self }.run(&test);
        }
    }
}

/// Runs `test` in a forked child. If it panics, aborts or hangs, answers with what it said.
pub fn in_child(test: impl FnOnce()) -> Result<(), String> {
    exit_on_panic_in_children();
    let mut ends = [0; 2];
    // SAFETY: `ends` has room for both descriptors, which nothing else owns.
    let (mut reader, writer) = unsafe {
        assert_eq!(libc::pipe(ends.as_mut_ptr()), 0);
        (File::from_raw_fd(ends[0]), File::from_raw_fd(ends[1]))
    };
    // SAFETY: the child never returns to the test harness, whose other threads it lacks.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "fork failed");
    if child == 0 {
        // SAFETY: these calls touch no memory.
        unsafe {
            libc::dup2(ends[1], libc::STDERR_FILENO);
            libc::alarm(PATIENCE.as_secs() as u32 * scale());
        }
        IS_CHILD.store(true, Ordering::Relaxed);
        test();
        exit(0);
    }
    drop(writer);
    let mut status = 0;
    // SAFETY: `status` is writable. Other tests' children may hold the pipe open, so reads must not wait.
    unsafe {
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        libc::fcntl(ends[0], libc::F_SETFL, libc::O_NONBLOCK);
    }
    let mut said = Vec::new();
    let _ = reader.read_to_end(&mut said);
    match status {
        0 => Ok(()),
        libc::SIGALRM => Err("it hung".into()),
        _ => Err(format!(
            "{}(wait status {status})",
            String::from_utf8_lossy(&said)
        )),
    }
}

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// A child must not need any of the standard library's locks, which a vanished thread may hold.
fn exit_on_panic_in_children() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if IS_CHILD.load(Ordering::Relaxed) {
                pools::report(format_args!("{panic}"));
                exit(1);
            }
            usual(panic);
        }));
    });
}

/// Runs `work` on so many threads, and returns once their exit hooks have run too.
/// The standard library's threads take a lock as they start.
pub fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    type Job<'a> = (&'a (dyn Fn(usize) + Sync), usize);
    extern "C" fn run(job: *mut c_void) -> *mut c_void {
        // SAFETY: the job outlives the thread.
        let (work, number) = unsafe { *job.cast::<Job>() };
        work(number);
        null_mut()
    }
    let jobs: Vec<Job> = (0..count).map(|number| (&work as _, number)).collect();
    let start = |job: &Job| {
        let mut thread = 0;
        let job = std::ptr::from_ref(job).cast_mut().cast();
        // SAFETY: every thread is joined below.
        let error = unsafe { libc::pthread_create(&mut thread, null(), run, job) };
        assert_eq!(error, 0);
        thread
    };
    for thread in jobs.iter().map(start).collect::<Vec<_>>() {
        // SAFETY: it was started above, and is joined once.
        unsafe { libc::pthread_join(thread, null_mut()) };
    }
}

fn exit(status: i32) -> ! {
    // SAFETY: no preconditions.
    unsafe { libc::_exit(status) }
}

/// Repeats a check that the purging thread has yet to satisfy, or may disturb.
#[track_caller]
pub fn eventually(mut check: impl FnMut() -> Result<(), String>) {
    let start = Instant::now();
    while let Err(fault) = check() {
        assert!(start.elapsed() < PATIENCE / 4, "{fault}");
        std::thread::sleep(Duration::from_millis(1));
    }
}
