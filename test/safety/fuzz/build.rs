//! What the model asks about, whether cargo-fuzz or clippy is building it.

fn main() {
    println!("cargo::rustc-cfg=fuzzing");
    println!("cargo::rustc-cfg=feature=\"checking\"");
    println!("cargo::rustc-check-cfg=cfg(feature, values(\"checking\"))");
}
