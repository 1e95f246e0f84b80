//! The warnings and errors that a saved plan keeps.

use foldhash::HashMap;
use orogen_plan::{Plans, Remark};

use crate::escape::inert;
use crate::style::{BOLD, RED, Style, YELLOW, put};
use crate::styled::StyledText;

/// For the end of a plan's text or summary. Tools take an indented line there for part of the diff, hence the bar.
pub fn plan_remarks(plans: &Plans, style: &Style) -> String {
    let mut out = StyledText::new(style);
    for text in remarks(plans, style) {
        out.push('\n');
        for line in text.lines() {
            out.push_str("│ ");
            out.append(line);
        }
    }
    out.into_terminal_text(style)
}

/// One text for all the remarks that say the same. What the plan does comes before how its code is written.
pub(super) fn remarks(plans: &Plans, style: &Style) -> Vec<StyledText> {
    let (mut groups, mut positions) = (Vec::<(&Remark, &str, usize)>::new(), HashMap::default());
    for root in &plans.roots {
        for remark in &root.plan.remarks {
            let position = *positions.entry((&remark.summary, &remark.detail)).or_insert(groups.len());
            match groups.get_mut(position) {
                Some((.., others)) => *others += 1,
                None => groups.push((remark, if remark.spans_roots { "" } else { root.name }, 0)),
            }
        }
    }
    groups.sort_by_key(|(remark, ..)| {
        (!remark.is_error, remark.summary.to_lowercase().contains("deprecated"), remark.place.is_some())
    });
    groups.into_iter().map(|(remark, root, others)| text(remark, root, others, style)).collect()
}

fn text(remark: &Remark, root: &str, others: usize, style: &Style) -> StyledText {
    let mut out = StyledText::new(style);
    let (ink, label) = if remark.is_error { (RED, "Error: ") } else { (YELLOW, "Warning: ") };
    out.paint(ink.bold(), label);
    out.paint(BOLD, inert(&remark.summary));
    out.push('\n');
    let whereabouts = [
        (!root.is_empty()).then(|| format!("in the root {root}")),
        remark.address.as_ref().map(|address| format!("with {address}")),
        remark.place.as_ref().map(|place| format!("on {} line {}", place.file, place.line)),
        (others > 0).then(|| format!("and {others} more")),
    ];
    let whereabouts: Vec<_> = whereabouts.into_iter().flatten().collect();
    if !whereabouts.is_empty() {
        put!(out, "  {}\n", inert(&whereabouts.join(", ")));
    }
    for line in style.wrapped(&inert(&remark.detail).to_string()).lines() {
        put!(out, "{line}\n");
    }
    out
}
