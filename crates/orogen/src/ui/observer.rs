//! Shows the engine's events as they happen, and its plans.

use std::io::{self, IsTerminal};

use orogen_plan::{Event, Observer, Plan, Silent};
use orogen_render::{Account, Log, Progress, Tally};

use super::{Ui, locked, to_stderr};

/// Sends each event to the text view and to the JSON stream. A view writes its last lines when it is dropped.
pub struct Events<'a> {
    ui: &'a Ui,
    text: Box<dyn Observer + 'a>,
    tally: Option<&'a mut Tally>,
    account: Option<Account<'a>>,
}

impl Ui {
    /// On a terminal, an observer for `applying` a plan has a progress bar.
    pub fn observer<'a>(&'a self, applying: Option<&'a Plan>) -> Events<'a> {
        self.flush();
        let text: Box<dyn Observer> = match applying {
            _ if !self.shows_text() => Box::new(Silent),
            Some(plan) if self.style.color && self.is_watched() => Box::new(Progress::new(plan, self.style())),
            _ => Box::new(Log::new(self.stdout.clone(), self.style())),
        };
        Events { ui: self, text, tally: None, account: applying.map(Account::new) }
    }

    /// Shows a plan as text, or as its summary, and in the JSON stream.
    pub fn show_plan(&self, plan: &Plan, summary: bool) {
        if plan.errored && !plan.has_changes() {
            return;
        }
        if self.shows_text() {
            let view = if summary { orogen_render::plan_summary } else { orogen_render::plan_text };
            self.print(view(plan, &self.style()));
        }
        self.json(|stream| stream.plan(plan));
    }

    /// Keeps what became of a root's changes, in case its apply fails.
    pub(super) fn keep_account(&self, root: &str, account: &Account) {
        locked(&self.accounts).insert(root.to_owned(), account.fates());
    }

    /// After a root's errors, and on the same stream, so that it is the last thing on the screen.
    pub fn give_account(&self, root: &str) {
        let Some(fates) = locked(&self.accounts).remove(root).filter(|fates| !fates.is_empty()) else { return };
        let message = |stream: &mut orogen_render::Stream<_>| {
            stream.message("info", "apply_account", "The apply did not complete.", fates.json());
        };
        if root.is_empty() {
            self.json(message)
        } else {
            self.json_for(root, message)
        }
        self.flush();
        if self.shows_text() {
            to_stderr(&fates.text(root, &orogen_render::Style { color: self.color_on_stderr, ..self.style() }));
        }
    }

    /// Whether a person sees the text as it is written.
    pub(super) fn is_watched(&self) -> bool {
        self.shows_text() && io::stdout().is_terminal() && !self.in_automation
    }
}

impl<'a> Events<'a> {
    /// Also counts the finished operations.
    pub fn counting(self, tally: &'a mut Tally) -> Events<'a> {
        Events { tally: Some(tally), ..self }
    }
}

impl Observer for Events<'_> {
    fn event(&mut self, event: Event<'_>) {
        self.text.event(event);
        self.ui.json(|stream| stream.event(event));
        if let Some(tally) = &mut self.tally {
            tally.event(event);
        }
        self.account.iter_mut().for_each(|account| account.event(event));
    }

    fn end(&mut self) {
        self.text = Box::new(Silent);
        self.account.iter().for_each(|account| self.ui.keep_account("", account));
        self.ui.flush();
    }
}
