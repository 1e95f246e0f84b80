//! Shows the engine's events as they happen, and its plans.

use std::io::{self, IsTerminal};

use orogen_plan::{Event, Observer, Plan, Silent};
use orogen_render::{Log, Progress, Tally};

use super::Ui;

/// Sends each event to the text view and to the JSON stream. A view writes its last lines when it is dropped.
pub struct Events<'a> {
    ui: &'a Ui,
    text: Box<dyn Observer + 'a>,
    tally: Option<&'a mut Tally>,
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
        Events { ui: self, text, tally: None }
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
    }

    fn end(&mut self) {
        self.text = Box::new(Silent);
        self.ui.flush();
    }
}
