//! How a new plan departs from the one that was approved.

use orogen_plan::{Change, Comparison, Mismatch, OutputChange};

use super::change::{ChangeWriter, subject};
use super::participle;
use super::summary::listed;
use crate::escape::inert;
use crate::style::{BOLD, Style, put};
use crate::styled::StyledText;

pub fn mismatch_text(comparisons: &[Comparison], style: &Style) -> String {
    let mut out = StyledText::new(style);
    for Comparison { root, approved, new, mismatches } in comparisons {
        let mut writers = [ChangeWriter::new(approved, style), ChangeWriter::new(new, style)];
        for mismatch in mismatches {
            let prefix = if root.is_empty() { String::new() } else { format!("{}: ", inert(root)) };
            out.heading(BOLD, format_args!("{prefix}{}", sentence(mismatch)));
            let Mismatch::Object { approved, new } = mismatch else { continue };
            for ((label, change), writer) in [("Approved", approved), ("Now", new)].into_iter().zip(&mut writers) {
                if let Some(change) = change {
                    put!(out, "\n{label}:\n");
                    writer.change(&mut out, change);
                }
            }
        }
    }
    out.into_terminal_text(style)
}

fn sentence(mismatch: &Mismatch) -> String {
    match mismatch {
        Mismatch::Mode => "The two plans differ in -destroy or -refresh-only.".into(),
        Mismatch::Object { approved: Some(approved), new: Some(new) } => {
            format!("{} {}.", subject(new), departure(approved, new))
        }
        Mismatch::Object { approved: None, new: Some(only) } => {
            format!("{} has a change that was not approved.", subject(only))
        }
        Mismatch::Object { approved: Some(only), .. } => {
            format!("{} no longer has the change that was approved.", subject(only))
        }
        Mismatch::Output { approved: None, new: Some(OutputChange { name, .. }) } => {
            format!("output.{name} has a change that was not approved.")
        }
        Mismatch::Output { approved: Some(OutputChange { name, .. }), .. } => {
            format!("output.{name} does not change as was approved.")
        }
        Mismatch::Invocation(addr) => format!("{addr} is not invoked as was approved."),
        Mismatch::Recipe(name) => format!("What no plan shows has changed: the code or the values behind {name}."),
        Mismatch::Object { .. } | Mismatch::Output { .. } => String::new(),
    }
}

/// The names tell what two diffs with a secret in them cannot.
fn departure(approved: &Change, new: &Change) -> String {
    if approved.action != new.action && participle(approved.action) != participle(new.action) {
        return format!("was to be {}, and would now be {}", participle(approved.action), participle(new.action));
    }
    let mut names = Vec::new();
    for (then, now) in [(&approved.before, &new.before), (&approved.after, &new.after)] {
        let (then, now) = (then.unmarked_deep(), now.unmarked_deep());
        let fields = now.fields().unwrap_or_default().iter();
        names.extend(fields.filter(|(name, value)| then.get(name) != Some(value)).map(|(name, _)| name.clone()));
    }
    listed(names).map_or("differs in its order, origin or provider".into(), |names| format!("differs in {names}"))
}
