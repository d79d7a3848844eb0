//! Linker options for a library that is loaded into every process first.

fn main() {
    // Our fork handlers must be registered first: they then lock last and unlock first, so other
    // libraries' handlers can allocate, and can wait for threads that do.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,initfirst");
    // Without the standard library nothing else asks for libc.
    println!("cargo::rustc-link-lib=c");
}
