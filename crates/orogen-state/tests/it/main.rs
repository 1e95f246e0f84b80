#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod edits;
mod encryption;
mod faults;
mod format;
mod local;
mod recovery;
mod remote;
mod roots;
mod simulated_clock;
mod simulated_disk;
mod simulated_service;
mod simulation;
mod support;
