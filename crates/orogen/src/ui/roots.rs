//! Shows many roots at work: a log whose lines name their root and, on a terminal, a line of progress for each.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use orogen_addr::{Dialect, ResourceInstance};
use orogen_install::Reporter;
use orogen_plan::{Event, Observer, Plan, Plans, Step};
use orogen_project::{InitReporter, InitStep, Watcher};
use orogen_render::{Account, Log, Stream, Tally};

use super::{Output, Ui, install, locked};

const PLANNING: &str = "{spinner} {prefix:24!} planning, {pos} read  {wide_msg}";
const APPLYING: &str = "{spinner} {prefix:24!} {bar:20} {pos}/{len} {elapsed:>4}  {wide_msg}";
const TICK: Duration = Duration::from_millis(200);

pub struct RootsView<'a> {
    ui: &'a Ui,
    bars: Option<MultiProgress>,
    /// Of all the rounds.
    tallies: Mutex<BTreeMap<String, Tally>>,
}

impl<'a> RootsView<'a> {
    pub fn new(ui: &'a Ui) -> RootsView<'a> {
        let is_live = ui.style.color && ui.is_watched();
        let bars = is_live.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stdout()));
        RootsView { ui, bars, tallies: Mutex::default() }
    }

    /// What has been done in a root.
    pub fn tally(&self, root: &str) -> Tally {
        locked(&self.tallies).get(root).copied().unwrap_or_default()
    }

    pub fn init_reporter(&self, root: &str) -> Box<dyn InitReporter + '_> {
        Box::new(InitLines { view: self, root: root.to_owned() })
    }

    /// Shows the plans as text, or as their summary, and in the JSON stream.
    pub fn show_plans(&self, plans: &Plans, summary: bool) {
        let ui = self.ui;
        if plans.errored() && !plans.all().any(Plan::has_changes) {
            return;
        }
        if ui.shows_text() {
            let view = if summary { orogen_render::plan_summary } else { orogen_render::plan_text };
            ui.print(view(plans, &ui.style()));
        }
        for root in &plans.roots {
            ui.json_for(root.name, |stream| stream.plan(root.plan));
        }
        ui.json(|stream| stream.planned_totals(plans));
    }

    /// Whole lines, each after the root's name.
    fn print(&self, root: &str, text: &str) {
        let lines: String = text.lines().map(|line| format!("[{root}] {line}\n")).collect();
        let show = || {
            self.ui.print(&lines);
            self.ui.stdout.send();
        };
        self.bars.as_ref().map_or_else(show, |bars| bars.suspend(show));
    }

    fn bar(&self, root: &str, applying: Option<&Plan>) -> ProgressBar {
        let Some(bars) = &self.bars else { return ProgressBar::hidden() };
        let length = applying.map_or(0, |plan| plan.steps.steps.iter().filter(|step| is_operation(step)).count());
        let bar = bars.add(ProgressBar::new(length as u64).with_finish(ProgressFinish::AndClear));
        if let Ok(look) = ProgressStyle::with_template(if applying.is_some() { APPLYING } else { PLANNING }) {
            bar.set_style(look.progress_chars("█░"));
        }
        bar.set_prefix(root.to_owned());
        bar.enable_steady_tick(TICK);
        bar
    }
}

impl Ui {
    /// Writes messages that name a root to the JSON stream, if there is one.
    pub fn json_for(&self, root: &str, write: impl FnOnce(&mut Stream<Output>)) {
        if let Some(mut stream) = self.stream_for(root) {
            write(&mut stream);
        }
    }

    fn stream_for(&self, root: &str) -> Option<Stream<Output>> {
        let mut main = locked(&self.stream);
        let (stream, _) = main.as_mut()?;
        stream.flush();
        Some(stream.for_root(root))
    }
}

fn is_operation(step: &Step) -> bool {
    matches!(step, Step::Put(..) | Step::Delete(_) | Step::Forget(_) | Step::Invoke(_))
}

impl Watcher for RootsView<'_> {
    fn observer<'a>(&'a self, root: &'a str, applying: Option<&'a Plan>) -> Box<dyn Observer + 'a> {
        Box::new(RootEvents {
            view: self,
            root,
            applying,
            log: Log::new(Lines { view: self, root }, self.ui.style()),
            stream: self.ui.stream_for(root),
            bar: self.bar(root, applying),
            running: Vec::new(),
            tally: Tally::default(),
            account: applying.map(Account::new),
        })
    }
}

/// Takes the whole lines that a [`Log`] writes.
struct Lines<'a> {
    view: &'a RootsView<'a>,
    root: &'a str,
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.view.print(self.root, &String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct RootEvents<'a> {
    view: &'a RootsView<'a>,
    root: &'a str,
    applying: Option<&'a Plan>,
    log: Log<Lines<'a>>,
    stream: Option<Stream<Output>>,
    bar: ProgressBar,
    /// The calls under way, the oldest first. Only a visible bar keeps them.
    running: Vec<ResourceInstance>,
    tally: Tally,
    account: Option<Account<'a>>,
}

impl RootEvents<'_> {
    fn advance_bar(&mut self, event: Event<'_>) {
        match event {
            Event::RefreshStart { addr, .. } | Event::ApplyStart { addr, .. } => self.running.push(addr.clone()),
            Event::RefreshComplete { addr, .. }
            | Event::ApplyComplete { addr, .. }
            | Event::ApplyErrored { addr, .. } => {
                self.running.retain(|other| other != addr);
                self.bar.inc(u64::from(self.applying.is_none()));
            }
            Event::StepEnd { step, failed: false } => {
                let step = self.applying.and_then(|plan| plan.steps.steps.get(step as usize));
                self.bar.inc(u64::from(step.is_some_and(is_operation)));
            }
            Event::Idle => self.bar.set_message(match &self.running[..] {
                [] => String::new(),
                [only] => only.to_string(),
                [oldest, others @ ..] => format!("{oldest} and {} more", others.len()),
            }),
            _ => {}
        }
    }
}

impl Observer for RootEvents<'_> {
    fn event(&mut self, event: Event<'_>) {
        if self.view.ui.shows_text() {
            self.log.event(event);
        }
        self.stream.iter_mut().for_each(|stream| stream.event(event));
        self.tally.event(event);
        self.account.iter_mut().for_each(|account| account.event(event));
        if self.view.bars.is_some() {
            self.advance_bar(event);
        }
    }

    fn end(&mut self) {
        self.log.flush();
        self.account.iter().for_each(|account| self.view.ui.keep_account(self.root, account));
        self.stream.iter_mut().for_each(Stream::flush);
        self.bar.set_message("saving the state");
    }
}

impl Drop for RootEvents<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        self.view.bars.iter().for_each(|bars| bars.remove(&self.bar));
        locked(&self.view.tallies).entry(self.root.to_owned()).or_default().add(&self.tally);
    }
}

/// What `init` does in one root. The headings of its steps would only be noise among many.
struct InitLines<'a> {
    view: &'a RootsView<'a>,
    root: String,
}

impl InitLines<'_> {
    fn say(&self, text: &str) {
        self.view.print(&self.root, text);
        self.view.ui.json_for(&self.root, |stream| stream.log(text));
    }
}

impl Reporter for InitLines<'_> {
    fn event(&self, event: orogen_install::Event) {
        self.say(&event.to_string());
    }

    fn lend_terminal(&self, run: Box<dyn FnOnce() -> orogen_install::Result<()> + '_>) -> orogen_install::Result<()> {
        install::InstallProgress::new(self.view.ui).lend_terminal(run)
    }
}

impl InitReporter for InitLines<'_> {
    fn step(&self, _: Dialect, step: InitStep<'_>) {
        match step {
            InitStep::BackendConfigured(kind) => self.say(&format!("Configured the backend {kind:?}.")),
            InitStep::LockFileCreated => self.say("Created the lock file. Commit it."),
            InitStep::LockFileUpdated => self.say("Updated the lock file. Commit it."),
            _ => {}
        }
    }
}
