//! Defines `cfg(ruby_gte_3_2)` and the like, for the Ruby that the extension is built against.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=build.rs");
    rb_sys_env::activate()?;
    Ok(())
}
