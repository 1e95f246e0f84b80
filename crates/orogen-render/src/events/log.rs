//! Events as the familiar lines of a log.

use std::fmt::Arguments;
use std::io::Write;
use std::time::Instant;

use orogen_plan::{Event, Observer};

use super::listing::write_listing;
use super::running::{Activity, Reminder, Running};
use super::wording::{STOPPING, Words, id_suffix, invoked, object, seconds};
use crate::escape::inert;
use crate::style::{BOLD, Style, put};

/// How much is gathered before it is written without waiting for a pause.
const SPILL_BYTES: usize = 32 << 10;

/// Writes a line for each event. A log that cannot be written does not stop an apply, so errors are ignored.
pub struct Log<W: Write> {
    out: W,
    style: Style,
    pending: String,
    running: Running,
}

impl<W: Write> Log<W> {
    pub fn new(out: W, style: Style) -> Self {
        Self { out, style, pending: String::new(), running: Running::default() }
    }

    pub fn flush(&mut self) {
        if !self.pending.is_empty() {
            let _ = self.out.write_all(self.pending.as_bytes()).and_then(|()| self.out.flush());
            self.pending.clear();
        }
    }

    fn remind(&mut self) {
        for Reminder { addr, deposed, activity, id, elapsed } in self.running.due(Instant::now()) {
            let words = match activity {
                Activity::Apply(operation) => Words::of(operation),
                Activity::Ephemeral(phase) => Words::ephemeral(phase, self.style.dialect),
            };
            let (subject, ongoing) = (object(addr, deposed), words.ongoing);
            let id = id.map(|(key, value)| format!("{key}={}, ", inert(value))).unwrap_or_default();
            let line = format_args!("{subject}: Still {ongoing}... [{id}{} elapsed]", seconds(elapsed));
            put!(self.pending, "{}\n", self.style.paint(BOLD, line));
        }
    }
}

impl<W: Write> Observer for Log<W> {
    fn event(&mut self, event: Event<'_>) {
        if !self.style.concise {
            self.running.observe(event);
        }
        write_line(&mut self.pending, event, &self.style);
        if matches!(event, Event::Idle) {
            self.remind();
        }
        if matches!(event, Event::Idle | Event::Stopping) || self.pending.len() > SPILL_BYTES {
            self.flush();
        }
    }
}

impl<W: Write> Drop for Log<W> {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Appends the line for an event, if it has one.
pub(super) fn write_line(out: &mut String, event: Event<'_>, style: &Style) {
    let mut line = |text: Arguments| put!(out, "{}\n", style.paint(BOLD, text));
    match event {
        Event::Stopping => line(format_args!("{STOPPING}")),
        Event::ListComplete(listing) => write_listing(out, listing),
        _ if style.concise => {}
        Event::RefreshStart { addr, deposed, id } => {
            line(format_args!("{}: Refreshing state...{}", object(addr, deposed), id_suffix(id)));
        }
        Event::ImportStart { addr, id } => line(format_args!("{addr}: Preparing import... [id={}]", inert(id))),
        Event::Imported { addr, id } => {
            line(format_args!("{addr}: Importing... [id={}]", inert(id)));
            line(format_args!("{addr}: Import complete [id={}]", inert(id)));
        }
        Event::Forgotten { addr } => line(format_args!("{addr}: Removed from the state, and not destroyed")),
        Event::ApplyStart { addr, deposed, operation, id } => {
            line(format_args!("{}: {}...{}", object(addr, deposed), Words::of(operation).starting, id_suffix(id)));
        }
        Event::ApplyComplete { addr, operation, id, elapsed, .. } => {
            let noun = Words::of(operation).noun;
            line(format_args!("{addr}: {noun} complete after {}{}", seconds(elapsed), id_suffix(id)));
        }
        Event::ProvisionStart { addr, provisioner } => {
            line(format_args!("{addr}: Provisioning with '{provisioner}'..."))
        }
        Event::ProvisionOutput { addr, provisioner, line } => {
            // A script's colours are its author's intent, so its output passes as it is.
            for line in line.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
                put!(out, "{} {line}\n", style.paint(BOLD, format_args!("{addr} ({provisioner}):")));
            }
        }
        Event::EphemeralStart { addr, phase } => {
            line(format_args!("{addr}: {}...", Words::ephemeral(phase, style.dialect).starting))
        }
        Event::EphemeralEnd { addr, phase, failed: false, elapsed } => {
            line(format_args!(
                "{addr}: {} complete after {}",
                Words::ephemeral(phase, style.dialect).noun,
                seconds(elapsed)
            ));
        }
        Event::ActionStart { invocation } => line(format_args!("Action started: {}", invoked(invocation))),
        Event::ActionProgress { invocation, message } => {
            put!(out, "Action {}: {}\n", invoked(invocation), message.trim_end());
        }
        Event::ActionEnd { invocation, error } => {
            line(format_args!(
                "Action {}: {}",
                if error.is_some() { "failed" } else { "complete" },
                invoked(invocation)
            ));
        }
        Event::RefreshComplete { .. }
        | Event::ApplyErrored { .. }
        | Event::ProvisionEnd { .. }
        | Event::EphemeralEnd { .. }
        | Event::ListStart { .. }
        | Event::StepStart(_)
        | Event::StepEnd { .. }
        | Event::Idle => {}
    }
}
