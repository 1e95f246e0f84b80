//! The `orogen` command: flags, terminal, signals and exit status. All else is in `orogen-project`.

mod call_flags;
mod cli;
mod command;
mod commands;
mod context;
mod flags;
mod generated_file;
mod go_flags;
mod identity;
mod outcome;
mod process;
mod roots_flags;
mod run_flags;
mod ui;

use orogen_host::Env;
use orogen_project::Runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let runtime = Runtime::for_one_command();
    #[allow(clippy::disallowed_methods)]
    let status = process::run(|| cli::run(&runtime, Env::from_process(), std::env::args_os().collect()));
    // The runtime is never dropped: the system reclaims its memory much faster.
    process::exit(status)
}
