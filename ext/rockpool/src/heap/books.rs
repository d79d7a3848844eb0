//! The heaps and blocks that Ruby objects stand for, by number.
//!
//! The GVL is not enough to guard them, since any Ractor may sweep another's garbage. Whoever holds
//! the lock must not call Ruby: that could start a collection, which needs the lock.

use std::ffi::CStr;
use std::io;
use std::ptr::NonNull;
use std::sync::Once;

use rockpool_abi::heaps::{Heap, ROCKPOOL_REPORT_TO_GC};
use slab::Slab;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::abi::functions;
use super::fault::Fault;

/// Beyond this, an empty list of blocks gives its memory back.
const KEPT_CAPACITY: usize = 4096;

/// Below this, growing a block by zeroing its tail is cheaper than getting fresh pages.
const LAZY_ZERO_BYTES: usize = 1 << 20;

/// One `Rockpool::Heap`. Others may have the same name, each with its own blocks and limit.
pub struct Account {
    pub name: String,
    pub limit: Option<usize>,
    /// As asked for, before rounding.
    pub bytes: usize,
    /// `None` once closed, and then the blocks' memory is gone.
    heap: Option<&'static Heap>,
    /// Its blocks in the books, and one for its own object.
    users: usize,
}

impl Account {
    pub fn is_open(&self) -> bool {
        self.heap.is_some()
    }

    #[inline]
    fn admit(&self, old_size: usize, size: usize) -> Result<&'static Heap, Fault> {
        let (heap, used) = (self.heap.ok_or(Fault::Closed)?, self.bytes);
        match self.limit {
            Some(limit) if used - old_size + size > limit => {
                Err(Fault::OverLimit { size, used, limit })
            }
            _ => Ok(heap),
        }
    }
}

struct Block {
    start: NonNull<u8>,
    size: usize,
    account: usize,
}

// SAFETY: any thread may use and free pool memory.
unsafe impl Send for Block {}

pub struct Books {
    accounts: Slab<Account>,
    blocks: Slab<Block>,
}

/// Only Ractors ever wait for it, and it costs half the atomic instructions of a lock that sleeps.
static BOOKS: SpinMutex<Books, spin::Yield> = SpinMutex::new(Books {
    accounts: Slab::new(),
    blocks: Slab::new(),
});

impl Books {
    #[inline]
    pub fn lock() -> SpinMutexGuard<'static, Self> {
        BOOKS.lock()
    }

    pub fn open(&mut self, name: &CStr, limit: Option<usize>) -> Result<usize, Fault> {
        // SAFETY: a C string; and a heap's record is never freed.
        let heap = unsafe {
            (functions().rockpool_heap_open)(name.as_ptr(), ROCKPOOL_REPORT_TO_GC).as_ref()
        };
        if heap.is_none() {
            return Err(match io::Error::last_os_error().raw_os_error() {
                Some(libc::EMFILE) => Fault::TooManyHeaps,
                _ => Fault::NoMemory,
            });
        }
        let name = name.to_string_lossy().into_owned();
        Ok(self.accounts.insert(Account {
            name,
            limit,
            bytes: 0,
            heap,
            users: 1,
        }))
    }

    pub fn account(&self, number: usize) -> &Account {
        &self.accounts[number]
    }

    /// Frees the account's blocks: at once, or one by one if the heap has other holders.
    pub fn close(&mut self, number: usize) {
        let account = &mut self.accounts[number];
        let Some(heap) = account.heap.take() else {
            return;
        };
        account.bytes = 0;
        // SAFETY: the account is closed, so its heap and blocks will not be used again.
        unsafe {
            if account.users > 1 && (functions().rockpool_heap_clear)(Some(heap)) != 0 {
                for (_, block) in self
                    .blocks
                    .iter()
                    .filter(|(_, block)| block.account == number)
                {
                    (functions().rockpool_free)(block.start.as_ptr().cast());
                }
            }
            (functions().rockpool_heap_close)(Some(heap));
        }
    }

    /// One user of the account is gone. Its blocks keep it open.
    #[inline]
    pub fn abandon(&mut self, number: usize) {
        self.accounts[number].users -= 1;
        if self.accounts[number].users == 0 {
            self.remove(number);
        }
    }

    #[cold]
    fn remove(&mut self, number: usize) {
        self.close(number);
        self.accounts.remove(number);
    }

    #[inline]
    pub fn allocate(&mut self, number: usize, size: usize) -> Result<usize, Fault> {
        let account = &mut self.accounts[number];
        let start = allocate_zeroed(account.admit(0, size)?, size)?;
        account.bytes += size;
        account.users += 1;
        Ok(self.blocks.insert(Block {
            start,
            size,
            account: number,
        }))
    }

    #[inline]
    pub fn free(&mut self, number: usize) -> Result<(), Fault> {
        self.bytes(number)?;
        self.forget(number);
        Ok(())
    }

    /// Takes the block out of the books, and frees it unless closing its heap has done so.
    #[inline]
    pub fn forget(&mut self, number: usize) {
        let block = self.blocks.remove(number);
        if self.blocks.capacity() > KEPT_CAPACITY && self.blocks.is_empty() {
            self.blocks = Slab::new();
        }
        let account = &mut self.accounts[block.account];
        if account.is_open() {
            account.bytes -= block.size;
            // SAFETY: the heap is open, and the books had the only record of the block.
            unsafe { (functions().rockpool_free)(block.start.as_ptr().cast()) }
        }
        self.abandon(block.account);
    }

    /// What the block gains is zeros.
    pub fn resize(&mut self, number: usize, size: usize) -> Result<(), Fault> {
        let block = &mut self.blocks[number];
        let account = &mut self.accounts[block.account];
        let (heap, old) = (account.admit(block.size, size)?, block.start.as_ptr());
        let growth = size.saturating_sub(block.size);
        // SAFETY: the heap is open, so the old block is live; the new one is `size` bytes long.
        block.start = unsafe {
            if growth > block.size.max(LAZY_ZERO_BYTES) {
                let new = allocate_zeroed(heap, size)?;
                new.copy_from_nonoverlapping(block.start, block.size);
                (functions().rockpool_free)(old.cast());
                new
            } else {
                let new = (functions().rockpool_realloc)(Some(heap), old.cast(), size);
                let new = NonNull::new(new.cast::<u8>()).ok_or(Fault::NoMemory)?;
                new.add(size - growth).write_bytes(0, growth);
                new
            }
        };
        account.bytes = account.bytes - block.size + size;
        block.size = size;
        Ok(())
    }

    #[inline]
    pub fn bytes(&mut self, number: usize) -> Result<&mut [u8], Fault> {
        let block = &self.blocks[number];
        self.accounts[block.account].heap.ok_or(Fault::Closed)?;
        // SAFETY: the heap is open, so the block is live, and all its bytes have been written.
        Ok(unsafe { std::slice::from_raw_parts_mut(block.start.as_ptr(), block.size) })
    }

    /// The memory that freeing the block would release.
    pub fn footprint(&mut self, number: usize) -> usize {
        let usable = |bytes: &mut [u8]| (functions().rockpool_usable_size)(bytes.as_ptr().cast());
        size_of::<Block>() + self.bytes(number).map_or(0, usable)
    }
}

#[inline]
fn allocate_zeroed(heap: &Heap, size: usize) -> Result<NonNull<u8>, Fault> {
    NonNull::new((functions().rockpool_calloc)(Some(heap), 1, size).cast()).ok_or(Fault::NoMemory)
}

/// Holds the lock across every fork from now on, so that no child finds it taken by a lost thread.
pub fn guard_forks() {
    extern "C" fn before() {
        std::mem::forget(Books::lock());
    }
    extern "C" fn after() {
        // SAFETY: `before` has locked it on this thread.
        unsafe { BOOKS.force_unlock() };
    }
    // Later than the pools' handlers, so this lock is taken before theirs, as everywhere else.
    static ONCE: Once = Once::new();
    ONCE.call_once(|| rockpool_pools::on_fork(before, after, after));
}
