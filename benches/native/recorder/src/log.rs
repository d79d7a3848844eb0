//! The file of events. It is a shared mapping, complete after every event, so it survives any
//! kind of exit. Nothing here may allocate.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use trace::{Call, Event, HEADER_WORDS, MAGIC, MOST_BLOCKS};

/// Recording stops here. The file is sparse until it is written.
const MOST_EVENTS: usize = 1 << 27;
const MOST_THREADS: usize = 4096;
const _: () = assert!(MOST_EVENTS <= MOST_BLOCKS);

static LOG: OnceLock<Option<Mutex<Log>>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

struct Log {
    words: &'static mut [u64],
    threads: Stack,
    last_thread: u64,
    freed_numbers: Stack,
    numbers_used: u32,
}

struct Stack {
    items: &'static mut [u64],
    len: usize,
}

/// Records a new block, and answers with its number.
pub fn birth(call: Call, size: u32, alignment: u32) -> u32 {
    with_log(|log| {
        let number = log.take_number();
        if call == Call::Aligned {
            log.append(Event::new(Call::Alignment, 0, alignment));
        }
        log.append(Event::new(call, number, size));
        number
    })
}

/// Records a call on a live block, and answers with its number.
pub fn call(call: Call, number: u32, size: u32) -> u32 {
    with_log(|log| {
        log.append(Event::new(call, number, size));
        if call == Call::Free {
            log.freed_numbers.push(number.into());
        }
        number
    })
}

fn with_log(record: impl FnOnce(&mut Log) -> u32) -> u32 {
    let Some(log) = LOG
        .get_or_init(Log::create)
        .as_ref()
        .filter(|_| !FORKED.load(Relaxed))
    else {
        return 0;
    };
    let mut log = log.lock().unwrap();
    // One call writes at most a change of thread, an alignment and itself.
    if log.words[1] as usize + 3 > MOST_EVENTS {
        return 0;
    }
    log.note_thread();
    record(&mut log)
}

impl Log {
    fn create() -> Option<Mutex<Self>> {
        extern "C" fn forked() {
            FORKED.store(true, Relaxed);
        }
        let length = HEADER_WORDS + MOST_EVENTS;
        // SAFETY: system calls on a C string and a new descriptor.
        let words = unsafe {
            let path = libc::getenv(c"MALLOC_TRACE".as_ptr()).as_ref()?;
            let file = libc::open(path, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL, 0o644);
            if file < 0 || libc::ftruncate(file, 8 * length as libc::off_t) != 0 {
                return None;
            }
            libc::pthread_atfork(None, None, Some(forked));
            let words = map(length, libc::MAP_SHARED, file);
            libc::close(file);
            words?
        };
        words[0] = MAGIC;
        Some(Mutex::new(Self {
            words,
            threads: Stack::new(MOST_THREADS)?,
            last_thread: 0,
            freed_numbers: Stack::new(MOST_EVENTS)?,
            numbers_used: 0,
        }))
    }

    fn append(&mut self, event: Event) {
        self.words[HEADER_WORDS + self.words[1] as usize] = event.0;
        self.words[1] += 1;
    }

    fn take_number(&mut self) -> u32 {
        self.freed_numbers
            .pop()
            .map(|number| number as u32)
            .unwrap_or_else(|| {
                self.numbers_used += 1;
                self.numbers_used - 1
            })
    }

    fn note_thread(&mut self) {
        // SAFETY: pthread_self has no preconditions.
        let thread = unsafe { libc::pthread_self() } as u64;
        if thread != self.last_thread {
            self.last_thread = thread;
            let number = self.threads.find_or_push(thread);
            self.append(Event::new(Call::Thread, 0, number as u32));
        }
    }
}

impl Stack {
    fn new(capacity: usize) -> Option<Self> {
        let items = map(
            capacity,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
            -1,
        )?;
        Some(Self { items, len: 0 })
    }

    fn push(&mut self, item: u64) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<u64> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }

    fn find_or_push(&mut self, item: u64) -> usize {
        self.items[..self.len]
            .iter()
            .position(|&known| known == item)
            .unwrap_or_else(|| {
                self.push(item);
                self.len - 1
            })
    }
}

fn map(words: usize, flags: c_int, file: c_int) -> Option<&'static mut [u64]> {
    // SAFETY: a new mapping of that length, which is never unmapped and has no other owner.
    unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            8 * words,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            file,
            0,
        );
        (start != libc::MAP_FAILED).then(|| std::slice::from_raw_parts_mut(start.cast(), words))
    }
}
