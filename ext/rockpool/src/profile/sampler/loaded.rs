//! Which library an address is in.

use std::ffi::{c_char, c_int, c_void, CStr};
use std::ops::Range;

/// A program or shared library. It must not be used once its code has left the caller's stack,
/// because it could then be unloaded.
#[derive(Clone)]
pub struct Library {
    pub addresses: Range<usize>,
    /// Of its `.eh_frame_hdr`, or 0.
    pub unwind_index: usize,
    path: *const c_char,
}

/// glibc's `struct dl_find_object`, whose last words are reserved.
#[repr(C)]
struct Found {
    flags: u64,
    start: usize,
    end: usize,
    link_map: *const LinkMap,
    unwind_index: usize,
    reserved: [u64; 7],
}

#[repr(C)]
struct LinkMap {
    base: usize,
    path: *const c_char,
}

type FindObject = unsafe extern "C" fn(usize, *mut Found) -> c_int;

/// From 2.35, glibc has a look-up that takes no lock.
#[derive(Clone, Copy)]
pub struct Loader(Option<FindObject>);

impl Loader {
    pub fn new() -> Self {
        // SAFETY: where the function exists, it has this signature.
        Self(unsafe {
            let function = libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr());
            std::mem::transmute::<*mut c_void, Option<FindObject>>(function)
        })
    }

    pub fn find(self, address: usize) -> Option<Library> {
        let Some(find_object) = self.0 else {
            return search(address);
        };
        // SAFETY: zeroes are a valid `Found`, and after a success it points at the library's record.
        unsafe {
            let mut found: Found = std::mem::zeroed();
            (find_object(address, &mut found) == 0).then(|| Library {
                addresses: found.start..found.end,
                unwind_index: found.unwind_index,
                path: (*found.link_map).path,
            })
        }
    }
}

fn search(address: usize) -> Option<Library> {
    type Search = (usize, Option<Library>);

    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, at: *mut c_void) -> c_int {
        // SAFETY: the loader describes one library, and passes on what `search` gave it.
        let (info, headers, (address, found)) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (&*info, headers, &mut *at.cast::<Search>())
        };
        let segments = |kind| {
            let chosen = headers.iter().filter(move |header| header.p_type == kind);
            chosen.map(|header| {
                let start = info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
                start..start + header.p_memsz as usize
            })
        };
        let whole = segments(libc::PT_LOAD).reduce(|first, later| first.start..later.end);
        *found = whole.filter(|it| it.contains(address)).map(|it| Library {
            addresses: it,
            unwind_index: (segments(libc::PT_GNU_EH_FRAME).next()).map_or(0, |it| it.start),
            path: info.dlpi_name,
        });
        found.is_some().into()
    }

    let mut search: Search = (address, None);
    // SAFETY: `visit` expects this argument, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

impl Library {
    /// Empty for the program itself.
    pub fn path(&self) -> &[u8] {
        // SAFETY: the loader keeps the name for as long as the library.
        unsafe { CStr::from_ptr(self.path) }.to_bytes()
    }

    /// From `address` to the library's end.
    ///
    /// # Safety
    /// There may be gaps between segments: only what a table at `address` describes may be read.
    pub unsafe fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let length = self.addresses.end.wrapping_sub(address);
        // SAFETY: as the caller promises.
        let bytes = || unsafe { std::slice::from_raw_parts(address as *const u8, length) };
        self.addresses.contains(&address).then(bytes)
    }
}

/// The exported function of the library at `path` that holds `address`, or else its offset there.
pub fn function_at(address: usize, path: &[u8]) -> Vec<u8> {
    // SAFETY: zeroes are a valid `Dl_info`. Its strings belong to a loaded library, and are copied at once.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let known = libc::dladdr(address as *const c_void, &mut info) != 0
            && (path.is_empty() || CStr::from_ptr(info.dli_fname).to_bytes() == path);
        let offset = format!("+{:#x}", address.wrapping_sub(info.dli_fbase as usize));
        match (known, info.dli_sname.is_null()) {
            (true, false) => CStr::from_ptr(info.dli_sname).to_bytes().to_vec(),
            (true, true) => [file_name(path), offset.as_bytes()].concat(),
            (false, _) => file_name(path).to_vec(),
        }
    }
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_look_ups_agree() {
        let address = libc::getpid as *const () as usize;
        let (fast, slow) = (Loader::new().find(address), Loader(None).find(address));
        let (fast, slow) = (fast.unwrap(), slow.unwrap());

        assert_eq!(file_name(slow.path()), b"libc.so.6");
        assert_eq!(fast.path(), slow.path());
        assert_eq!(fast.unwind_index, slow.unwind_index);
        assert!(Loader(None).find(&raw const address as usize).is_none());
    }
}
