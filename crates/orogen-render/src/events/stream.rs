//! The `-json` stream: one message a line.

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

use orogen_addr::{Dialect, ResourceInstance};
use orogen_plan::{Event, Invocation, Observer, Operation};
use orogen_syntax::Diagnostic;

use super::running::{Reminder, Running};
use super::wording::{STOPPING, Words, id_suffix, invoked, seconds};
use crate::diagnostics::Outlines;
use crate::json::{Json, event_name};

/// Writes messages for programs. A stream that cannot be written does not stop an apply, so errors are ignored.
pub struct Stream<W: Write> {
    out: W,
    dialect: Dialect,
    product: &'static str,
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
            json: Json::default(),
            running: Running::default(),
            outlines: Outlines::default(),
        }
    }

    /// The message that opens every stream.
    pub fn version(&mut self) {
        let (product, release, peer) = (self.product, self.dialect.release().to_string(), self.peer());
        let version = if product == self.dialect.product_name() { &release } else { env!("CARGO_PKG_VERSION") };
        self.info("version", format_args!("{product} {version}"), |json| {
            json.key(peer).string(&release);
            json.key("ui").string("1.2");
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

    fn action(&mut self, kind: &str, invocation: &Invocation, text: impl Display, message: Option<&str>) {
        self.info(kind, text, |json| {
            json.key("hook").object(|json| {
                action(json.key("action"), invocation);
                json.text_if_any("message", message);
                trigger(json, "lifecycle", invocation);
            });
        });
    }

    fn remind(&mut self) {
        let mut running = std::mem::take(&mut self.running);
        for Reminder { addr, operation, elapsed, .. } in running.due(Instant::now()) {
            let text = format!("Still {}... [{} elapsed]", Words::in_stream(operation).ongoing, seconds(elapsed));
            let hook = Hook { operation: Some(operation), elapsed: Some(elapsed), ..Hook::default() };
            self.hook("apply_progress", addr, text, hook);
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
            Event::EphemeralStart { addr, phase } => {
                let text = format!("{}...", Words::ephemeral(phase).starting);
                self.hook("ephemeral_action_started", addr, &text, Hook { texts: &[("Msg", &text)], ..none });
            }
            Event::EphemeralEnd { addr, phase, failed, .. } => {
                let text = format!("{} {}", Words::ephemeral(phase).noun, outcome(failed));
                let kind = format!("ephemeral_action_{}", outcome(failed));
                self.hook(&kind, addr, &text, Hook { texts: &[("Msg", &text)], ..none });
            }
            Event::ActionStart { invocation } => {
                self.action("action_start", invocation, format_args!("Action started: {}", invoked(invocation)), None);
            }
            Event::ActionProgress { invocation, message } => {
                let text = format_args!("Action {}: {message}", invoked(invocation));
                self.action("action_progress", invocation, text, Some(message));
            }
            Event::ActionEnd { invocation, failed } => {
                let text = format_args!("Action {}: {}", outcome(failed), invoked(invocation));
                self.action(&format!("action_{}", outcome(failed)), invocation, text, None);
            }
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

pub(super) fn action(json: &mut Json, invocation: &Invocation) {
    let local = format!("action.{}.{}{}", invocation.type_name, invocation.name, invocation.key);
    json.object(|json| {
        json.key("addr").string(&invocation.addr);
        json.key("module").string(invocation.addr.strip_suffix(&local).unwrap_or_default().trim_end_matches('.'));
        json.key("action").string(&local);
        json.text_if_any("implied_provider", invocation.type_name.split('_').next());
        json.key("action_type").string(&invocation.type_name);
        json.key("action_name").string(&invocation.name);
        json.key("action_key").instance_key(&invocation.key);
    });
}

/// The member that says which change sets an action off, if any does.
pub(super) fn trigger(json: &mut Json, key: &str, invocation: &Invocation) {
    let Some(trigger) = &invocation.trigger else { return };
    json.key(key).object(|json| {
        resource(json.key("resource"), &trigger.resource);
        json.key("trigger_index").raw(trigger.block_index);
        json.key("actions_index").raw(trigger.list_index);
        json.key("trigger_event").string(event_name(trigger.event));
    });
}
