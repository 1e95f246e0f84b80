//! Checks the attributes that follow a reference against the resource's schema, whatever its instances turn out to be.

use orogen_addr::Subject;
use orogen_config::Repetition;
use orogen_provider::{Block, Nesting};
use orogen_syntax::{Diagnostic, Diagnostics, Step, alternatives};
use orogen_value::Type;

use super::{Program, Read};

pub fn check_all(program: &mut Program<'_>) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    for id in program.ids() {
        let node = program.node(id);
        let mut found: Diagnostics = node.reads.iter().filter_map(|read| resource(program, read).err()).collect();
        // A read ends at its first computed key, and nothing evaluates the rest of a trigger.
        if let Some(block) = node.resource().filter(|_| !found.has_errors()) {
            found.extend(block.lifecycle.replace_triggered_by.iter().filter_map(|trigger| {
                let watched = *program.modules[node.module].resources.get(&trigger.resource)?;
                trigger.check(&program.resource(watched)?.1.schema.block).err()
            }));
        }
        program.nodes[id as usize].is_faulty |= found.has_errors();
        diagnostics.extend(found);
    }
    diagnostics
}

fn resource(program: &Program<'_>, read: &Read) -> Result<(), Diagnostic> {
    let (Some((block, binding)), Subject::Resource(addr, key)) = (program.resource(read.node), &read.reference.subject)
    else {
        return Ok(());
    };
    let steps = &read.traversal.steps[read.reference.consumed..];
    let example = match block.repetition {
        Repetition::Count(_) => Some(("count", "count.index")),
        Repetition::ForEach(_) => Some(("for_each", "each.key")),
        _ => None,
    };
    let (summary, detail) = match (example, key, steps.first()) {
        (Some((argument, key)), None, Some(Step::Attr(name, _))) => (
            "Missing resource instance key",
            format!("{addr} sets {argument}, so its attributes belong to its instances, as in {addr}[{key}].{name}."),
        ),
        (Some(_), None, _) => return Ok(()),
        (None, Some(_), _) => (
            "Unexpected resource instance key",
            format!("{addr} sets neither count nor for_each, so it takes no key. Remove the brackets."),
        ),
        _ if block.list.is_some() => return in_list(steps),
        _ => return in_block(&binding.schema.block, steps),
    };
    Err(Diagnostic::error(summary, detail).at(&read.traversal.span))
}

fn in_list(steps: &[Step]) -> Result<(), Diagnostic> {
    let (span, detail) = match steps {
        [Step::Attr(name, span), ..] if name != "data" => {
            (span, "The results of a list are in its attribute \"data\".")
        }
        [_, Step::Attr(_, span), ..] => {
            (span, "\"data\" is a list of results. Pick one by its index, or use [*] for all.")
        }
        [_, _, Step::Attr(name, span), ..] if !["display_name", "identity", "state"].contains(&name.as_str()) => {
            (span, "A result has the attributes display_name, identity and state.")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error("Invalid list resource traversal", detail).at(span))
}

fn in_block(block: &Block, steps: &[Step]) -> Result<(), Diagnostic> {
    let Some((Step::Attr(name, span), rest)) = steps.split_first() else { return Ok(()) };
    if let Some(attribute) = block.attributes.get(name) {
        in_type(&attribute.ty, rest)?;
        if attribute.deprecated {
            let detail = format!("The provider has deprecated {name:?}. {}", attribute.deprecation_message);
            return Err(Diagnostic::warning("Deprecated attribute", detail.trim_end()).at(span));
        }
        return Ok(());
    }
    let Some(nested) = block.blocks.get(name) else {
        let hint = alternatives(name, block.attributes.keys().chain(block.blocks.keys()));
        let detail = format!("This object has no argument, nested block or attribute named {name:?}.{hint}");
        return Err(Diagnostic::error("Unsupported attribute", detail).at(span));
    };
    match (nested.nesting, rest.split_first()) {
        (Nesting::Single | Nesting::Group, _) => in_block(&nested.block, rest),
        (_, None) => Ok(()),
        (Nesting::List, Some((Step::Index(..), rest))) | (Nesting::Map, Some((_, rest))) => {
            in_block(&nested.block, rest)
        }
        (Nesting::List, Some((step, _))) => {
            let detail = format!("{name:?} is a list of blocks. Pick one by its index, or use [*] for all of them.");
            Err(Diagnostic::error("Invalid operation", detail).at(step.span()))
        }
        (Nesting::Set, Some((step, _))) => {
            let detail =
                format!("{name:?} is a set of blocks, which have no keys. Use a for expression, [*] or one().");
            Err(Diagnostic::error("Cannot index a set value", detail).at(step.span()))
        }
    }
}

fn in_type(ty: &Type, steps: &[Step]) -> Result<(), Diagnostic> {
    let Some((step, rest)) = steps.split_first() else { return Ok(()) };
    let unsupported = |detail: String| Err(Diagnostic::error("Unsupported attribute", detail).at(step.span()));
    match (ty, step) {
        (Type::Map(element), _) | (Type::List(element), Step::Index(..)) => in_type(element, rest),
        (Type::Object(object), Step::Attr(name, _)) => match object.get(name) {
            Some(attribute) => in_type(attribute, rest),
            None => unsupported(format!(
                "This object has no attribute named {name:?}.{}",
                alternatives(name, object.iter().map(|(name, _)| name))
            )),
        },
        (Type::Dynamic | Type::Object(_) | Type::Tuple(_), _) => Ok(()),
        (_, Step::Attr(name, _)) => unsupported(format!("This value is a {ty}, so it has no attribute {name:?}.")),
        (_, Step::Index(..)) => {
            Err(Diagnostic::error("Invalid index", format!("This value is a {ty}, which has no keys.")).at(step.span()))
        }
    }
}
