//! Warns of an object that is destroyed while one of its type and name is created, where no hint pairs the two.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, InstanceKey, Mode};
use orogen_plan::{Action, Cause, Change, Plan};
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use super::likeness::own_name;

#[derive(PartialEq, Eq, Hash)]
enum Name<'p> {
    /// An attribute, and its value.
    OfObject(String, &'p str),
    OfBlock(&'p str, &'p InstanceKey),
}

/// An object that has a name of its own goes by that alone.
fn name<'p>(change: &'p Change, object: &'p Value) -> (&'p str, Name<'p>) {
    let (addr, type_name) = (&change.addr, change.addr.type_name());
    let own = own_name(type_name, object).map(|(attribute, value)| Name::OfObject(attribute, value));
    (type_name, own.unwrap_or(Name::OfBlock(addr.name(), &addr.key)))
}

/// One for each block that loses such objects.
pub fn namesake_warnings(plan: &Plan) -> Vec<Diagnostic> {
    let paired: HashSet<_> = plan.renames().flat_map(|(from, to)| [from, to]).collect();
    let unpaired = |action| {
        let is_kind = move |change: &&Change| change.action == action && change.addr.mode() == Mode::Managed;
        plan.changes.iter().filter(is_kind).filter(|change| !paired.contains(&change.addr))
    };
    let mut removals =
        unpaired(Action::Delete).filter(|it| matches!(it.causes[..], [Cause::NotConfigured { .. }])).peekable();
    if removals.peek().is_none() {
        return Vec::new();
    }
    let creates: HashMap<_, _> =
        unpaired(Action::Create).rev().map(|change| (name(change, &change.after), change)).collect();
    let mut by_block = BTreeMap::<ConfigResource, (Diagnostic, usize)>::new();
    for old in removals {
        let Some(((_, name), new)) = creates.get_key_value(&name(old, &old.before)) else { continue };
        let shared = match name {
            Name::OfObject(attribute, _) => format!("the same {attribute}"),
            // Two instances of one module always have that.
            Name::OfBlock(..) if old.addr.config() == new.addr.config() => continue,
            Name::OfBlock(..) => "the same block name".into(),
        };
        let detail = format!(
            "The plan destroys {} and creates {}, which has its type and {shared}. If they are one object, a moved \
             block keeps it.",
            old.addr, new.addr
        );
        let warning = Diagnostic::warning("An object is destroyed and its namesake created", detail);
        by_block.entry(old.addr.config()).and_modify(|(_, others)| *others += 1).or_insert((warning, 0));
    }
    let counted = |(mut warning, others): (Diagnostic, usize)| {
        if others > 0 {
            warning.detail += &format!(" The same holds for {others} more of its block.");
        }
        warning
    };
    by_block.into_values().map(counted).collect()
}
