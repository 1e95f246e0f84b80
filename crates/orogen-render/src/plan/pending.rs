//! Operations that began and never ended, and what to do about each.

use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Plan};
use orogen_state::{Operation, Pending, State};

use crate::escape::inert;
use crate::style::{Style, YELLOW, put};
use crate::styled::StyledText;

pub const PENDING_TITLE: &str = "Interrupted operations may have left objects behind";

/// Whether an `import` block for an address would do anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vacancy {
    /// The configuration declares it, and it has no object.
    Open,
    /// It has a current object, tainted or not. A deposed one is not in the way.
    Taken,
    Unsure,
}

impl Vacancy {
    pub fn in_plan(plan: &Plan, addr: &ResourceInstance) -> Vacancy {
        // An import block is also ignored where the object turns out to have vanished.
        let has_drifted =
            plan.drift.binary_search_by(|drift| drift.addr.cmp(addr)).is_ok_and(|at| plan.drift[at].deposed.is_none());
        if has_drifted || plan.prior_state.object(addr, None).is_some() {
            Vacancy::Taken
        } else if plan.changes_of(addr).iter().any(|change| change.action == Action::Create) {
            Vacancy::Open
        } else {
            Vacancy::Unsure
        }
    }

    pub fn in_state(state: &State, addr: &ResourceInstance) -> Vacancy {
        if state.object(addr, None).is_some() { Vacancy::Taken } else { Vacancy::Unsure }
    }
}

/// Each operation, with what is known of its object and the advice.
pub fn pending_text(pending: &[Pending], vacancy: impl Fn(&ResourceInstance) -> Vacancy, program: &str) -> String {
    let mut out = String::from("A run ended before it learned the outcome of these operations.\n");
    for entry in pending {
        put!(out, "\n  {}\n", pending_line(entry));
        for (name, value) in &entry.intent.known {
            put!(out, "    {} = {}\n", inert(name), inert(value));
        }
        put!(out, "\n{}", pending_advice(entry, vacancy(&entry.intent.addr), program));
    }
    out
}

/// Whole lines, of which the code is indented.
pub fn pending_advice(entry: &Pending, vacancy: Vacancy, program: &str) -> String {
    if let Some(journal) = &entry.journal {
        let name = inert(journal);
        return format!(
            "A journal that was not replayed knows more of this. Add it to the state, and plan again:\n\n  \
             {program} state pending -recover={name}\n"
        );
    }
    let addr = &entry.intent.addr;
    let dismiss = format!("  {program} state pending -dismiss {}\n", shell_word(&addr.to_string()));
    if entry.intent.operation != Operation::Create {
        return format!(
            "A refresh shows what became of this object. If this warning stays after an apply, run:\n\n{dismiss}"
        );
    }
    let known_id = entry.intent.known.iter().find(|(name, _)| name == "id");
    let id = known_id.map_or("\"\" # the object's ID", |(_, value)| value);
    let block = format!("  import {{\n    to = {addr}\n    id = {}\n  }}\n", inert(id));
    let (type_name, name) = (addr.type_name(), format!("{}_recovered", addr.name()));
    let elsewhere = format!(
        "delete it by hand, or adopt it at a spare address: add a block such as resource \"{type_name}\" \"{name}\" {{}} \
         to the root module, with the same provider, and run:\n\n  {program} import {type_name}.{name} ID\n\n\
         Fill that block in to keep the object, or remove it for the next apply to destroy the object. Only an import at \
         its own address ends this warning. So afterwards, or if there is no such object, run:\n\n{dismiss}"
    );
    match vacancy {
        Vacancy::Open => format!(
            "If the object exists, applying would make a second one. Complete this block to adopt it:\n\n{block}\n\
             An apply does not end this warning. If there is no such object, run:\n\n{dismiss}"
        ),
        Vacancy::Taken => format!(
            "The state has another object at this address, so nothing can be imported there. If the interrupted creation \
             made an object too, {elsewhere}"
        ),
        Vacancy::Unsure => format!(
            "Look for the object. If it exists, and its address is declared and has no other object, complete this block \
             to adopt it:\n\n{block}\nIf it cannot go there, {elsewhere}"
        ),
    }
}

/// One line for each operation. The advice is in the warning that comes with these views.
pub fn pending_list(plan: &Plan, style: &Style) -> String {
    let mut out = StyledText::new(style);
    push_list(&mut out, plan);
    out.into_terminal_text(style)
}

pub(super) fn push_list(out: &mut StyledText, plan: &Plan) {
    if !plan.pending.is_empty() {
        out.heading(YELLOW.bold(), "Pending since an interrupted run:");
    }
    for entry in &plan.pending {
        put!(out, "  # {}\n", pending_line(entry));
    }
}

/// The whole text, for a document that is read by itself.
pub(super) fn section(plan: &Plan, style: &Style) -> Option<StyledText> {
    if plan.pending.is_empty() {
        return None;
    }
    let mut out = StyledText::new(style);
    out.push_str(&style.wrapped(&pending_text(&plan.pending, |addr| Vacancy::in_plan(plan, addr), style.program)));
    Some(out)
}

pub fn pending_line(Pending { intent, began, .. }: &Pending) -> String {
    let deposed = intent.deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default();
    format!("{}{deposed}: {} began at {began:.0}", intent.addr, intent.operation)
}

/// An address has no NUL, which is all that cannot be quoted.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or(text.into()).into_owned()
}
