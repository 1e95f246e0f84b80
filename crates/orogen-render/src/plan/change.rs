//! One change as text: its comments, its header and its diff.

use std::collections::BTreeMap;
use std::fmt::Display;

use orogen_addr::{Dialect, InstanceKey, ResourceInstance};
use orogen_plan::{Action, Change, Invocation, Plan, PlanMode, Reason, Trigger};
use orogen_value::{Marks, PathStep, Value};

use super::actions::push_symbol;
use super::notes::Notes;
use crate::diff::{Blanks, Comparer, Edit, Focus, Node, Position, Printer};
use crate::escape::quoted;
use crate::style::{BOLD, CYAN, RED, Style, YELLOW, put};
use crate::styled::StyledText;

/// Writes the parts of one plan.
pub(super) struct ChangeWriter<'a> {
    plan: &'a Plan,
    pub style: &'a Style,
    pub notes: Notes<'a>,
}

impl<'a> ChangeWriter<'a> {
    pub fn new(plan: &'a Plan, style: &'a Style) -> Self {
        Self { plan, style, notes: Notes::new(plan) }
    }

    pub fn change(&mut self, out: &mut StyledText, change: &Change) {
        headline(out, change, self.style.dialect);
        asides(out, change);
        for (label, note) in [("why", self.notes.why(change)), ("hint", self.notes.hint(change, self.style))] {
            if let Some(note) = note {
                out.push_str("  ");
                out.paint(CYAN, format_args!("# {label}: {note}"));
                out.push('\n');
            }
        }
        if change.action == Action::Forget {
            // Nothing about the object changes, and tools take a blank line for the end of this block.
            let mut block = StyledText::new(self.style);
            self.block(&mut block, change, self.compare(change, &change.before, &Focus::default()));
            for line in block.lines().filter(|line| line.plain != "\n") {
                out.append(line);
            }
            return;
        }
        self.block(out, change, self.compare(change, &change.after, &Focus::replacing(&change.replace_paths)));
    }

    /// The changes that the refresh found: all in a refresh-only plan, and otherwise those that feed the plan.
    pub fn drift(&self) -> StyledText {
        let mut relevant: BTreeMap<&ResourceInstance, Vec<&[PathStep]>> = BTreeMap::new();
        for attribute in &self.plan.relevant_attributes {
            relevant.entry(&attribute.addr).or_default().push(&attribute.path);
        }
        let refresh_only = self.plan.mode == PlanMode::RefreshOnly;
        let mut out = StyledText::new(self.style);
        for change in &self.plan.drift {
            let focus = match relevant.get(&change.addr) {
                _ if refresh_only => Focus::default(),
                Some(paths) => Focus::limited_to(paths.clone()),
                None => continue,
            };
            let Some(node) = self.compare(change, &change.after, &focus) else { continue };
            if node.edit == Edit::Keep && !(refresh_only && change.moved_from.is_some()) {
                continue;
            }
            if !out.is_empty() {
                out.push('\n');
            }
            self.drifted(&mut out, change, Some(node));
        }
        out
    }

    /// One entry of the plan's drift, as far as `node` compares it.
    pub fn drifted(&self, out: &mut StyledText, change: &Change, node: Option<Node>) {
        if change.action == Action::NoOp {
            headline(out, change, self.style.dialect);
        } else {
            start_comment(out, subject(change));
            out.push_str(if change.action == Action::Delete { " has been deleted\n" } else { " has changed\n" });
        }
        asides(out, change);
        self.block(out, change, node);
    }

    /// The lines for the outputs that change.
    pub fn outputs(&self) -> StyledText {
        let mut out = StyledText::new(self.style);
        let width = self.plan.outputs.iter().map(|output| output.name.len()).max().unwrap_or(0);
        for output in self.plan.outputs.iter().filter(|output| output.action != Action::NoOp) {
            let marks = if output.before_sensitive || output.after_sensitive { Marks::SENSITIVE } else { Marks::NONE };
            let node = Comparer::values(&output.before.marked(marks), &output.after.marked(marks));
            if node.edit != Edit::Keep {
                Printer { out: &mut out, style: self.style }.assignment(&output.name, width, &node, Position::IN_PLAN);
                out.push('\n');
            }
        }
        out
    }

    pub fn invocation(&self, out: &mut StyledText, invocation: &Invocation) {
        start_comment(out, &invocation.addr);
        out.push_str(" will be invoked");
        if let Some(trigger) = &invocation.trigger {
            let when = if trigger.event.is_before() { "before" } else { "after" };
            let what = if trigger.event.is_destroy() { "destruction of" } else { "change to" };
            put!(out, " {when} the {what} {}", trigger.resource);
        }
        out.push('\n');
        self.action_block(out, invocation);
    }

    /// The actions that one change triggers, in the order that they run.
    pub fn triggered(&self, out: &mut StyledText, change: &Change, invocations: &[&Invocation]) {
        let destroys = if change.action.creates() { "the old object is destroyed," } else { "this change" };
        let mut halves = [(true, destroys), (false, "this change")];
        if change.action == Action::CreateThenDelete {
            halves.reverse();
        }
        for (is_destroy, what) in halves {
            for (is_before, when) in [(true, "before"), (false, "after")] {
                let is_due = |by: &Trigger| (by.event.is_destroy(), by.event.is_before()) == (is_destroy, is_before);
                let due = invocations.iter().filter(|invocation| invocation.trigger.as_ref().is_some_and(is_due));
                for (index, invocation) in due.enumerate() {
                    if index == 0 {
                        put!(out, "\n    # Actions to be invoked {when} {what} in order:\n");
                    }
                    self.action_block(out, invocation);
                }
            }
        }
    }

    fn action_block(&self, out: &mut StyledText, invocation: &Invocation) {
        put!(out, "    action \"{}\" \"{}\" {{\n", invocation.type_name, invocation.name);
        let source = &invocation.provider.source;
        if let Some(schema) = self.plan.schemas.actions.get(&(source.clone(), invocation.type_name.clone())) {
            let config = &invocation.config;
            let node = Comparer { blanks: Blanks::Shown }.objects(config, config, &schema.block, &Focus::default());
            out.push_str("        config ");
            Printer { out, style: self.style }
                .node(&node, Position { in_full: true, ..Position::IN_PLAN.inside(false) });
            out.push('\n');
        }
        out.push_str("    }\n");
    }

    pub fn compare(&self, change: &Change, after: &Value, focus: &Focus) -> Option<Node> {
        let block = &self.plan.schema_of(change)?.block;
        Some(Comparer { blanks: Blanks::of(&change.provider.source, block) }.objects(
            &change.before,
            after,
            block,
            focus,
        ))
    }

    fn block(&self, out: &mut StyledText, change: &Change, node: Option<Node>) {
        let addr = &change.addr;
        push_symbol(out, change.action);
        put!(out, " {} \"{}\" \"{}\" ", addr.mode().keyword(), addr.type_name(), addr.name());
        let at = Position { in_full: change.importing.is_some(), ..Position::IN_PLAN };
        match node {
            Some(node) => Printer { out, style: self.style }.node(&node, at),
            // Only the schema says which attributes are secret.
            None => out.push_str("{} # the plan has no schema to show the attributes by"),
        }
        out.push('\n');
    }
}

/// Starts a line that says what happens to its subject.
fn start_comment(out: &mut StyledText, subject: impl Display) {
    out.push_str("  ");
    out.paint(BOLD, format_args!("# {subject}"));
}

fn headline(out: &mut StyledText, change: &Change, dialect: Dialect) {
    let (lead, alarm, rest) = match (change.action, change.reason, &change.moved_from) {
        (Action::NoOp, _, Some(from)) => {
            start_comment(out, from);
            out.push_str(" has moved to ");
            out.paint(BOLD, subject(change));
            out.push('\n');
            return;
        }
        (Action::NoOp, ..) => (" will be imported", "", ""),
        (Action::Create, ..) => (" will be created", "", ""),
        (Action::Read, ..) => (" will be read during apply", "", ""),
        (Action::Update, ..) => (" will be updated in-place", "", ""),
        (Action::Delete, ..) => (" will be ", "destroyed", ""),
        (Action::Forget, ..) => (" will be ", "removed from the state", " but will not be destroyed"),
        (_, Some(Reason::ReplaceBecauseTainted), _) => match dialect {
            Dialect::OpenTofu => (" is tainted, so it must be ", "replaced", ""),
            Dialect::Terraform => (" is tainted, so must be ", "replaced", ""),
        },
        (_, Some(Reason::ReplaceByRequest), _) => (" will be ", "replaced", ", as requested"),
        (_, Some(Reason::ReplaceByTriggers), _) => (" will be ", "replaced", " due to changes in replace_triggered_by"),
        _ => (" must be ", "replaced", ""),
    };
    start_comment(out, subject(change));
    out.push_str(lead);
    out.paint(RED.bold(), alarm);
    put!(out, "{rest}\n");
}

/// The comments in parentheses under the headline.
fn asides(out: &mut StyledText, change: &Change) {
    let mut aside = |text: &dyn Display| put!(out, "  # ({text})\n");
    if let Some(reason) = reason(change) {
        aside(&reason);
    }
    if change.deposed.is_some() && matches!(change.action, Action::Delete | Action::Forget) {
        aside(&"left over from a partially-failed replacement of this instance");
    }
    if change.action == Action::ForgetThenCreate {
        aside(&"the old object leaves the state and is not destroyed");
    }
    if let Some(from) = &change.moved_from
        && change.action != Action::NoOp
    {
        aside(&format_args!("moved from {from}"));
    }
    let Some(importing) = &change.importing else { return };
    match &importing.id {
        _ if change.action == Action::NoOp && change.moved_from.is_none() => {
            if importing.generated_config.is_some() {
                aside(&"config will be generated");
            }
        }
        Some(id) => aside(&format_args!("imported from {}", quoted(id))),
        None => aside(&"imported by its identity"),
    }
    if change.action.deletes() {
        out.push_str("  # ");
        out.paint(YELLOW, "Warning: this will destroy the imported resource");
        out.push('\n');
    }
}

/// The address of the object that changes.
pub(crate) fn subject(change: &Change) -> impl Display {
    std::fmt::from_fn(move |f| match change.deposed {
        Some(key) => write!(f, "{} (deposed object {key})", change.addr),
        None => change.addr.fmt(f),
    })
}

/// Why an object is read late, destroyed or forgotten.
pub(super) fn reason(change: &Change) -> Option<String> {
    let addr = &change.addr;
    Some(match change.reason? {
        Reason::ReadBecauseConfigUnknown => "config refers to values not yet known".into(),
        Reason::ReadBecauseDependencyPending => "depends on a resource or a module with changes pending".into(),
        Reason::ReadBecauseCheckNested => "config will be reloaded to verify a check block".into(),
        Reason::DeleteBecauseNoResourceConfig => {
            format!("because {}.{} is not in configuration", addr.type_name(), addr.name())
        }
        Reason::DeleteBecauseNoModule => format!("because {} is not in configuration", addr.module()),
        Reason::DeleteBecauseNoMoveTarget => {
            format!("because {} was moved to {addr}, which is not in configuration", change.moved_from.as_ref()?)
        }
        Reason::DeleteBecauseWrongRepetition => match addr.key {
            InstanceKey::None => "because resource uses count or for_each".into(),
            InstanceKey::Int(_) => "because resource does not use count".into(),
            InstanceKey::Str(_) => "because resource does not use for_each".into(),
        },
        Reason::DeleteBecauseCountIndex => format!("because index {} is out of range for count", addr.key),
        Reason::DeleteBecauseEachKey => format!("because key {} is not in for_each map", addr.key),
        Reason::DeleteBecauseEnabledFalse => "because enabled is false".into(),
        Reason::ForgetBecauseDestroyDisabled => "because its lifecycle has destroy = false".into(),
        Reason::ForgetBecauseDestroyDisabledInState => "because its lifecycle had destroy = false".into(),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers
        | Reason::ReplaceBecauseCannotUpdate => return None,
    })
}
