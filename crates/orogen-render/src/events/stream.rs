//! The `-json` stream: one message a line.

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

use orogen_addr::{Dialect, ResourceInstance};
use orogen_plan::{EphemeralPhase, Event, Observer, Operation};
use orogen_syntax::Diagnostic;

use super::running::{Activity, Reminder, Running};
use super::wording::{STOPPING, Words, id_suffix, seconds};
use crate::diagnostics::Outlines;
use crate::json::Json;
use crate::style::put;

/// Writes messages for programs. A stream that cannot be written does not stop an apply, so errors are ignored.
pub struct Stream<W: Write> {
    out: W,
    pub(super) dialect: Dialect,
    product: &'static str,
    /// Named in each message, if a command runs on many.
    root: Option<String>,
    json: Json,
    running: Running,
    outlines: Outlines,
}

/// What an `apply_*` or `refresh_*` message says beyond the address.
#[derive(Default)]
struct Hook<'a> {
    operation: Option<Operation>,
    id: Option<(&'a str, &'a str)>,
    elapsed: Option<Duration>,
    /// Further members, all strings.
    texts: &'a [(&'a str, &'a str)],
}

impl<W: Write> Stream<W> {
    pub fn new(out: W, dialect: Dialect, product: &'static str) -> Self {
        Self {
            out,
            dialect,
            product,
            root: None,
            json: Json::default(),
            running: Running::default(),
            outlines: Outlines::default(),
        }
    }

    /// Another stream to the same place, whose messages name a root. Each writes whole lines.
    pub fn for_root(&self, name: &str) -> Self
    where
        W: Clone,
    {
        let mut stream = Self::new(self.out.clone(), self.dialect, self.product);
        stream.root = Some(name.to_owned());
        stream
    }

    /// The message that opens every stream.
    pub fn version(&mut self) {
        let (product, release, peer) = (self.product, self.dialect.release().to_string(), self.peer());
        let version = if product == self.dialect.product_name() { &release } else { env!("CARGO_PKG_VERSION") };
        let format = if self.dialect == Dialect::Terraform { "1.3" } else { "1.2" };
        self.info("version", format_args!("{product} {version}"), |json| {
            json.key(peer).string(&release);
            json.key("ui").string(format);
        });
    }

    pub fn log(&mut self, text: &str) {
        self.info("log", text, |_| {});
    }

    pub fn diagnostics(&mut self, diagnostics: &[Diagnostic]) {
        let mut outlines = std::mem::take(&mut self.outlines);
        for diagnostic in diagnostics {
            let (level, label) = if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };

            let text = format_args!("{label}: {}", diagnostic.summary);
            self.emit(level, "diagnostic", text, |json| json.key("diagnostic").diagnostic(diagnostic, &mut outlines));
        }
        self.outlines = outlines;
    }

    /// A message of any kind, with the members of the object `fields`.
    pub fn message(&mut self, level: &str, kind: &str, text: &str, fields: serde_json::Value) {
        self.emit(level, kind, text, |json| {
            fields.as_object().into_iter().flatten().for_each(|(key, value)| json.key(key).raw(value));
        });
    }

    /// The same, with one more member, named `kind`, that is JSON already and may be nested to any depth.
    pub fn document(&mut self, kind: &str, text: &str, fields: serde_json::Value, document: &str) {
        self.info(kind, text, |json| {
            fields.as_object().into_iter().flatten().for_each(|(key, value)| json.key(key).raw(value));
            json.key(kind).raw(document.trim_end());
        });
    }

    pub fn flush(&mut self) {
        let _ = self.json.flush(&mut self.out);
    }

    fn peer(&self) -> &'static str {
        match self.dialect {
            Dialect::OpenTofu => "tofu",
            Dialect::Terraform => "terraform",
        }
    }

    pub(super) fn info(&mut self, kind: &str, text: impl Display, members: impl FnOnce(&mut Json)) {
        self.emit("info", kind, text, members);
    }

    fn emit(&mut self, level: &str, kind: &str, text: impl Display, members: impl FnOnce(&mut Json)) {
        let peer = self.peer();
        self.json.object(|json| {
            json.key("@level").string(level);
            json.key("@message").display(text);
            json.key("@module").display(format_args!("{peer}.ui"));
            json.key("@timestamp").display(format_args!("{:.6}", jiff::Timestamp::now()));
            json.text_if_any("@root", self.root.as_deref());
            members(json);
            json.key("type").string(kind);
        });
        self.json.end_line();
        let _ = self.json.spill(&mut self.out);
    }

    fn hook(&mut self, kind: &str, addr: &ResourceInstance, text: impl Display, hook: Hook) {
        self.info(kind, format_args!("{addr}: {text}"), |json| {
            json.key("hook").object(|json| {
                resource(json.key("resource"), addr);
                json.text_if_any("action", hook.operation.map(operation_name));
                if let Some((key, value)) = hook.id {
                    json.key("id_key").string(key);
                    json.key("id_value").string(value);
                }
                hook.elapsed.inspect(|elapsed| json.key("elapsed_seconds").raw(elapsed.as_secs()));
                hook.texts.iter().for_each(|(key, text)| json.key(key).string(text));
            });
        });
    }

    /// `end` is how long the phase took and whether it failed, once it is over.
    fn ephemeral(&mut self, addr: &ResourceInstance, phase: EphemeralPhase, end: Option<(Duration, bool)>) {
        let words = Words::ephemeral(phase, self.dialect);
        let result = end.map(|(_, failed)| outcome(failed));
        let mut text = match result {
            Some(result) => format!("{} {result}", words.noun),
            None => format!("{}...", words.starting),
        };
        if self.dialect == Dialect::OpenTofu {
            let kind = format!("ephemeral_action_{}", result.unwrap_or("started"));
            return self.hook(&kind, addr, &text, Hook { texts: &[("Msg", &text)], ..Hook::default() });
        }
        let elapsed = end.map(|(elapsed, _)| elapsed);
        if let Some(elapsed) = elapsed {
            put!(text, " after {}", seconds(elapsed));
        }
        let kind = format!("ephemeral_op_{}", result.unwrap_or("start"));
        self.hook(&kind, addr, text, Hook { elapsed, texts: &[("action", phase_name(phase))], ..Hook::default() });
    }

    fn remind(&mut self) {
        let mut running = std::mem::take(&mut self.running);
        for Reminder { addr, activity, elapsed, .. } in running.due(Instant::now()) {
            let text = |words: Words| format!("Still {}... [{} elapsed]", words.ongoing, seconds(elapsed));
            let hook = Hook { elapsed: Some(elapsed), ..Hook::default() };
            match activity {
                Activity::Apply(operation) => {
                    let hook = Hook { operation: Some(operation), ..hook };
                    self.hook("apply_progress", addr, text(Words::in_stream(operation)), hook);
                }
                Activity::Ephemeral(phase) if self.dialect == Dialect::Terraform => {
                    let hook = Hook { texts: &[("action", phase_name(phase))], ..hook };
                    self.hook("ephemeral_op_progress", addr, text(Words::ephemeral(phase, self.dialect)), hook);
                }
                Activity::Ephemeral(_) => {}
            }
        }
        self.running = running;
    }
}

impl<W: Write> Observer for Stream<W> {
    fn event(&mut self, event: Event<'_>) {
        self.running.observe(event);
        let none = Hook::default();
        match event {
            Event::RefreshStart { addr, id, .. } => {
                self.hook(
                    "refresh_start",
                    addr,
                    format_args!("Refreshing state...{}", id_suffix(id)),
                    Hook { id, ..none },
                );
            }
            Event::RefreshComplete { addr, id, .. } => {
                self.hook(
                    "refresh_complete",
                    addr,
                    format_args!("Refresh complete{}", id_suffix(id)),
                    Hook { id, ..none },
                );
            }
            Event::ApplyStart { addr, operation, id, .. } => {
                let text = format_args!("{}...{}", Words::in_stream(operation).starting, id_suffix(id));
                self.hook("apply_start", addr, text, Hook { operation: Some(operation), id, ..none });
            }
            Event::ApplyComplete { addr, operation, id, elapsed, .. } => {
                let noun = Words::in_stream(operation).noun;
                let text = format_args!("{noun} complete after {}{}", seconds(elapsed), id_suffix(id));
                self.hook(
                    "apply_complete",
                    addr,
                    text,
                    Hook { operation: Some(operation), id, elapsed: Some(elapsed), ..none },
                );
            }
            Event::ApplyErrored { addr, operation, elapsed, .. } => {
                let text = format_args!("{} errored after {}", Words::in_stream(operation).noun, seconds(elapsed));
                self.hook(
                    "apply_errored",
                    addr,
                    text,
                    Hook { operation: Some(operation), elapsed: Some(elapsed), ..none },
                );
            }
            Event::ProvisionStart { addr, provisioner } => {
                let text = format_args!("Provisioning with '{provisioner}'...");
                self.hook("provision_start", addr, text, Hook { texts: &[("provisioner", provisioner)], ..none });
            }
            Event::ProvisionOutput { addr, provisioner, line } => {
                for line in line.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
                    let hook = Hook { texts: &[("provisioner", provisioner), ("output", line)], ..none };
                    self.hook("provision_progress", addr, format_args!("({provisioner}): {line}"), hook);
                }
            }
            Event::ProvisionEnd { addr, provisioner, failed } => {
                let text = format_args!("({provisioner}) Provisioning {}", outcome(failed));
                let hook = Hook { texts: &[("provisioner", provisioner)], ..none };
                self.hook(&format!("provision_{}", outcome(failed)), addr, text, hook);
            }
            Event::EphemeralStart { addr, phase } => self.ephemeral(addr, phase, None),
            Event::EphemeralEnd { addr, phase, failed, elapsed } => {
                self.ephemeral(addr, phase, Some((elapsed, failed)))
            }
            Event::ActionStart { invocation } => self.action_started(invocation),
            Event::ActionProgress { invocation, message } => self.action_progressed(invocation, message),
            Event::ActionEnd { invocation, error } => self.action_ended(invocation, error),
            Event::ListStart { addr, config } => self.list_started(addr, config),
            Event::ListComplete(listing) => self.list_completed(listing),
            Event::Stopping => {
                self.log(STOPPING);
                self.flush();
            }
            Event::Idle => {
                self.remind();
                self.flush();
            }
            Event::ImportStart { .. }
            | Event::Imported { .. }
            | Event::Forgotten { .. }
            | Event::StepStart(_)
            | Event::StepEnd { .. } => {}
        }
    }
}

impl<W: Write> Drop for Stream<W> {
    fn drop(&mut self) {
        self.flush();
    }
}

fn outcome(failed: bool) -> &'static str {
    if failed { "errored" } else { "complete" }
}

fn operation_name(operation: Operation) -> &'static str {
    match operation {
        Operation::Create => "create",
        Operation::Read => "read",
        Operation::Update => "update",
        Operation::Delete => "delete",
    }
}

fn phase_name(phase: EphemeralPhase) -> &'static str {
    match phase {
        EphemeralPhase::Open => "open",
        EphemeralPhase::Renew => "renew",
        EphemeralPhase::Close => "close",
    }
}

pub(super) fn resource(json: &mut Json, addr: &ResourceInstance) {
    let local = &addr.resource.resource;
    json.object(|json| {
        json.key("addr").display(addr);
        json.key("module").display(addr.module());
        json.key("resource").display(format_args!("{local}{}", addr.key));
        json.key("implied_provider").string(local.implied_provider());
        json.key("resource_type").string(&local.type_name);
        json.key("resource_name").string(&local.name);
        json.key("resource_key").instance_key(&addr.key);
    });
}
