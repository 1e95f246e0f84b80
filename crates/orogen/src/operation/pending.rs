//! The warning about operations that an earlier run began and never finished.

use std::fmt::Write;

use orogen_plan::Plan;
use orogen_state::{Operation, Pending};
use orogen_syntax::Diagnostic;

/// Names each address, except those that `plan` already imports.
pub fn warning(pending: &[Pending], plan: Option<&Plan>, program: &str) -> Option<Diagnostic> {
    let is_imported = |entry: &Pending| {
        plan.is_some_and(|plan| plan.changes_of(&entry.intent.addr).iter().any(|change| change.importing.is_some()))
    };
    let entries: String = pending.iter().filter(|entry| !is_imported(entry)).map(describe).collect();
    let detail = format!(
        "An earlier run ended before it learned the outcome of these operations.\n{entries}\nThe warning about an address \
         ends when it is imported or applied. \"{program} state pending\" lists the operations, and can dismiss them."
    );
    (!entries.is_empty()).then(|| Diagnostic::warning("Interrupted operations may have left objects behind", detail))
}

fn describe(Pending { intent, began, .. }: &Pending) -> String {
    let (addr, operation) = (&intent.addr, intent.operation);
    let deposed = intent.deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default();
    let mut text = format!("\n  {addr}{deposed}: {operation} began at {began:.0}\n");
    for (name, value) in &intent.known {
        let _ = writeln!(text, "    {name} = {value}");
    }
    if operation != Operation::Create {
        return text + "\nThe state still holds this object, and a refresh shows what became of it.\n";
    }
    let known_id = intent.known.iter().find(|(name, _)| name == "id");
    let id = known_id.map_or("\"\" # the object's ID", |(_, value)| value);
    text + &format!(
        "\nIf the object exists, applying would make a second one. Complete this block to adopt it:\n\n  \
         import {{\n    to = {addr}\n    id = {id}\n  }}\n"
    )
}
