//! Links the Linux binary at a fixed address, as the peers are. Relocating it would take a quarter of a short run.

// A build script has no root module.
#![allow(clippy::disallowed_methods)]

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
