//! Plays a test file: starts its runs as they become ready, then cleans up whatever happened.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use orogen_config::inputs::Inputs;
use orogen_config::{Config, TestRun};
use orogen_engine::Host;
use orogen_expr::Environment;
use orogen_host::STACK_BYTES;
use orogen_provider::pool::ProviderPool;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::run::Playing;
use crate::schedule::Schedule;
use crate::scope::FileValues;
use crate::{Cleanup, Reporter, RunReport, States, Status, SuiteFile};

pub struct Runner<'a> {
    pub(crate) config: &'a Config,
    pub(crate) host: &'a Host,
    pub(crate) cleanup_host: &'a Host,
    pub(crate) states: &'a States,
    pub(crate) verbose: bool,
    pub(crate) providers: Arc<ProviderPool>,
}

impl<'a> Runner<'a> {
    /// `config` is the root module. The interrupt of `host` skips the runs that are left and stops its provisioners
    /// for good, so `cleanup_host` has an interrupt and provisioners of its own.
    /// A `verbose` runner reports each run's plan or state.
    pub fn new(
        config: &'a Config,
        host: &'a Host,
        cleanup_host: &'a Host,
        states: &'a States,
        verbose: bool,
    ) -> Runner<'a> {
        let providers = Arc::new(ProviderPool::new(Arc::clone(&host.providers)));
        Runner { config, host, cleanup_host, states, verbose, providers }
    }

    /// `given` holds the variables from outside the file.
    pub fn play(&self, suite_file: &SuiteFile, given: &Inputs, reporter: &mut dyn Reporter) {
        let values = FileValues::new(&suite_file.file, given, Environment::new(&self.host.files));
        let playing = Playing::new(self, suite_file, &values);
        self.play_runs(&playing, suite_file, reporter);
        reporter.runs_ended();
        for setup in playing.to_destroy() {
            let run = setup.run;
            reporter.cleanup_started(&run.name);
            let mut diagnostics =
                catch_unwind(AssertUnwindSafe(|| playing.destroy(&setup))).unwrap_or_else(|_| crashed().into());
            let leftover = diagnostics.collect(self.states.close(&run.state_key)).flatten();
            reporter.cleanup_ended(Cleanup { run: run.name.clone(), diagnostics: diagnostics.finish(), leftover });
        }
    }

    fn play_runs(&self, playing: &Playing, suite_file: &SuiteFile, reporter: &mut dyn Reporter) {
        let runs = &suite_file.file.runs;
        let mut schedule = Schedule::new(&suite_file.file);
        let (sender, receiver) = mpsc::channel();
        let mut unreported = BTreeMap::new();
        let (mut under_way, mut reported, mut halted) = (0, 0, false);
        thread::scope(|threads| {
            while reported < runs.len() {
                while under_way < self.host.parallelism.shared()
                    && let Some(index) = schedule.take_ready()
                {
                    under_way += 1;
                    let (run, from_thread) = (&runs[index], sender.clone());
                    if halted || self.host.cancel.is_raised() {
                        _ = sender.send((index, skipped(run)));
                        continue;
                    }
                    reporter.run_started(&run.name);
                    let work = move || _ = from_thread.send((index, carry_out(playing, index, run)));
                    if let Err(cause) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, work) {
                        let diagnostics = Diagnostic::error("Cannot start a thread", cause.to_string()).into();
                        _ = sender.send((index, RunReport { status: Status::Error, diagnostics, ..skipped(run) }));
                    }
                }
                let Ok((index, report)) = receiver.recv() else { return };
                under_way -= 1;
                halted |= report.status == Status::Error;
                schedule.end(index);
                unreported.insert(index, report);
                while let Some(report) = unreported.remove(&reported) {
                    reporter.run_ended(report);
                    reported += 1;
                }
            }
        });
    }
}

fn carry_out(playing: &Playing, index: usize, run: &TestRun) -> RunReport {
    let (began, mut report) = (Instant::now(), skipped(run));
    let status = catch_unwind(AssertUnwindSafe(|| playing.run(index, &mut report))).unwrap_or_else(|_| {
        report.diagnostics.push(crashed());
        None
    });
    let diagnostics = report.diagnostics.finish();
    RunReport { status: status.unwrap_or(Status::Error), elapsed: began.elapsed(), diagnostics, ..report }
}

fn skipped(run: &TestRun) -> RunReport {
    RunReport {
        name: run.name.clone(),
        status: Status::Skip,
        diagnostics: Diagnostics::new(),
        assertions: run.asserts.len(),
        started: jiff::Timestamp::now(),
        elapsed: Duration::ZERO,
        evidence: None,
    }
}

fn crashed() -> Diagnostic {
    Diagnostic::error("The test was cut short", "This is a bug in Orogen. What the test made so far is still tracked.")
}
