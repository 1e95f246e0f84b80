//! The symbol and the words for each action.

use orogen_plan::Action;

use crate::style::{CYAN, GREEN, PLAIN, RED, YELLOW};
use crate::styled::StyledText;

/// The actions that have a symbol, in the legend's order.
pub(super) const LEGEND: [Action; 8] = [
    Action::Create,
    Action::Update,
    Action::Delete,
    Action::DeleteThenCreate,
    Action::CreateThenDelete,
    Action::Read,
    Action::ForgetThenCreate,
    Action::Forget,
];

/// Appends an action's symbol, three columns wide.
pub(super) fn push_symbol(out: &mut StyledText, action: Action) {
    let text = match action {
        Action::NoOp => "   ",
        Action::Create => "  +",
        Action::Read => " <=",
        Action::Update => "  ~",
        Action::DeleteThenCreate => "-/+",
        Action::CreateThenDelete => "+/-",
        Action::Delete => "  -",
        Action::Forget => "  .",
        Action::ForgetThenCreate => "./+",
    };
    for c in text.chars() {
        let ink = match c {
            '+' => GREEN,
            '-' | '.' => RED,
            '~' => YELLOW,
            '<' | '=' => CYAN,
            _ => PLAIN,
        };
        out.paint(ink, c);
    }
}

pub(super) fn legend_text(action: Action) -> &'static str {
    match action {
        Action::NoOp => "no change",
        Action::Create => "create",
        Action::Read => "read (data resources)",
        Action::Update => "update in-place",
        Action::DeleteThenCreate => "destroy and then create replacement",
        Action::CreateThenDelete => "create replacement and then destroy",
        Action::Delete => "destroy",
        Action::Forget => "forget",
        Action::ForgetThenCreate => "forget the old instance and create replacement",
    }
}

/// What happens to an object, to follow "is".
pub(crate) fn participle(action: Action) -> &'static str {
    match action {
        Action::NoOp => "unchanged",
        Action::Create => "created",
        Action::Read => "read during apply",
        Action::Update => "updated",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replaced",
        Action::Delete => "destroyed",
        Action::Forget => "forgotten",
    }
}
