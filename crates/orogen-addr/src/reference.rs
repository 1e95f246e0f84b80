use std::fmt;

use orogen_syntax::{Code, Diagnostic, Span, Step, Traversal};
use orogen_value::Str;

use crate::{InstanceKey, Mode, Resource};

/// What an expression refers to, relative to its own module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Variable(Str),
    Local(Str),
    Resource(Resource, Option<InstanceKey>),
    Module {
        call: Str,
        key: Option<InstanceKey>,
        output: Option<Str>,
    },
    Count(Str),
    Each(Str),
    Path(Str),
    /// An attribute of `terraform` or of its alias `tofu`.
    Terraform(Str),
    SelfObject,
    /// In an action, the object that triggers it.
    Caller,
}

/// The leading part of a traversal that names something.
#[derive(Clone, Debug)]
pub struct Reference {
    pub subject: Subject,
    /// How many steps after the root name the subject, a literal key included.
    pub consumed: usize,
    /// Covers the root and the consumed steps.
    pub span: Span,
}

impl Reference {
    pub fn parse(traversal: &Traversal) -> Result<Self, Diagnostic> {
        let (subject, consumed) = subject(traversal.root.as_str(), &traversal.steps).map_err(|detail| {
            Diagnostic::error("Invalid reference", detail).with_code(Code::InvalidReference).at(&traversal.span)
        })?;
        let mut span = traversal.span.clone();
        if let Some(Step::Attr(_, last) | Step::Index(_, last)) = traversal.steps[..consumed].last() {
            span.end = last.end;
        }
        Ok(Self { subject, consumed, span })
    }
}

fn subject(root: &str, steps: &[Step]) -> Result<(Subject, usize), String> {
    let attribute = |make: fn(Str) -> Subject| match name_at(steps, 0) {
        Some(name) => Ok((make(name), 1)),
        None => Err(format!("{root:?} cannot be used on its own. Follow it with a dot and a name, as in {root}.NAME.")),
    };
    let prefixed = |mode| match (name_at(steps, 0), name_at(steps, 1)) {
        (Some(type_name), Some(name)) => Ok(resource(Resource::new(mode, type_name, name), steps, 2)),
        _ => Err(format!("{root:?} must be followed by a type and a name, as in {root}.TYPE.NAME.")),
    };
    match root {
        "var" => attribute(Subject::Variable),
        "local" => attribute(Subject::Local),
        "count" => attribute(Subject::Count),
        "each" => attribute(Subject::Each),
        "path" => attribute(Subject::Path),
        "terraform" | "tofu" => attribute(Subject::Terraform),
        "self" => Ok((Subject::SelfObject, 0)),
        "caller" => Ok((Subject::Caller, 0)),
        "data" => prefixed(Mode::Data),
        "ephemeral" => prefixed(Mode::Ephemeral),
        "list" => prefixed(Mode::List),
        "resource" => prefixed(Mode::Managed),
        "module" => {
            let call = name_at(steps, 0).ok_or("\"module\" must be followed by a name, as in module.NAME.")?;
            let key = key_at(steps, 1);
            let position = 1 + usize::from(key.is_some());
            let output = name_at(steps, position);
            let consumed = position + usize::from(output.is_some());
            Ok((Subject::Module { call, key, output }, consumed))
        }
        "template" | "lazy" | "arg" => Err(format!(
            "The name {root:?} is reserved. To refer to a resource of this type, write resource.{root}.NAME."
        )),
        _ => match name_at(steps, 0) {
            Some(name) => Ok(resource(Resource::new(Mode::Managed, root, name), steps, 1)),
            None => Err(format!(
                "Nothing is named {root:?} here. A reference to a resource has the form TYPE.NAME, and a literal string needs quotes."
            )),
        },
    }
}

fn resource(resource: Resource, steps: &[Step], named_by: usize) -> (Subject, usize) {
    let key = key_at(steps, named_by);
    let consumed = named_by + usize::from(key.is_some());
    (Subject::Resource(resource, key), consumed)
}

fn name_at(steps: &[Step], position: usize) -> Option<Str> {
    match steps.get(position)? {
        Step::Attr(name, _) => Some(name.clone()),
        Step::Index(..) => None,
    }
}

/// An index that cannot be an instance key is left for the evaluator to report.
fn key_at(steps: &[Step], position: usize) -> Option<InstanceKey> {
    match steps.get(position)? {
        Step::Index(value, _) => InstanceKey::from_value(value),
        Step::Attr(..) => None,
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Count(name) => write!(f, "count.{name}"),
            Self::Each(name) => write!(f, "each.{name}"),
            Self::Path(name) => write!(f, "path.{name}"),
            Self::Terraform(name) => write!(f, "terraform.{name}"),
            Self::SelfObject => f.write_str("self"),
            Self::Caller => f.write_str("caller"),
            Self::Resource(resource, key) => write!(f, "{resource}{}", key.as_ref().unwrap_or(&InstanceKey::None)),
            Self::Module { call, key, output } => {
                write!(f, "module.{call}{}", key.as_ref().unwrap_or(&InstanceKey::None))?;
                output.iter().try_for_each(|output| write!(f, ".{output}"))
            }
        }
    }
}
