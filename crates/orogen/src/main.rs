//! The `orogen` command: flags, environment, signals and the wiring between the other crates.

mod backend;
mod cli;
mod commands;
mod context;
mod encryption;
mod flags;
mod identity;
mod install;
mod log;
mod operation;
mod outcome;
mod past_provisioners;
mod process;
mod ui;
mod workdir;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    process::run(|| cli::run(std::env::args_os().collect()))
}
