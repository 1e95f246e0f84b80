//! Roots in scratch directories.

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_install::{Event, Reporter};
use orogen_project::{Env, InitOptions, InitReporter, InitStep, Initialized, Root, RootOptions, Runtime, Unattended};
use orogen_testkit::Sandbox;

/// A scratch directory whose `main.tf` is `config`.
pub fn configured(config: &str) -> Sandbox {
    let sandbox = Sandbox::new("unused");
    sandbox.write("main.tf", config);
    sandbox
}

/// The sandbox's directory and its own variables. Nothing comes from this process.
pub fn env_of(sandbox: &Sandbox) -> Env {
    let command = sandbox.command("unused");
    Env::new(sandbox.dir(), command.get_envs().filter_map(|(name, value)| Some((name, value?))))
}

pub fn open(runtime: &Runtime, env: Env) -> Root {
    Root::open(runtime, env, Arc::new(Unattended::default()), RootOptions::default()).unwrap()
}

#[cfg_attr(windows, allow(dead_code))]
pub fn initialized(runtime: &Runtime, env: Env) -> Root {
    let mut root = open(runtime, env);
    assert_eq!(root.init(&InitOptions::default(), &Quiet).unwrap(), Initialized::Ready);
    root
}

struct Quiet;

impl Reporter for Quiet {
    fn event(&self, _: Event) {}
}

impl InitReporter for Quiet {
    fn step(&self, _: Dialect, _: InitStep<'_>) {}
}
