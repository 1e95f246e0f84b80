//! Gives values to the computed attributes of an object: those that the test supplies, or else invented ones.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use orogen_provider::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Path, PathError, PathStep, Str, Type, Value, convert};

/// What becomes of a computed attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// A null one takes its supplied value, if it has one. A supplied value that has no such place is an error.
    Impose,
    /// A null one takes a supplied or invented value.
    Invent,
    /// A null one becomes unknown.
    Postpone,
    /// An unknown one takes a supplied or invented value.
    Resolve,
}

pub struct Filler {
    pub pass: Pass,
    pub seed: u64,
    pub path: Path,
}

/// The members of a block, or of an attribute with nested attributes.
#[derive(Clone, Copy)]
struct Members<'s> {
    attributes: &'s BTreeMap<Str, Attribute>,
    blocks: Option<&'s BTreeMap<Str, NestedBlock>>,
}

impl<'s> Members<'s> {
    fn of(block: &'s Block) -> Members<'s> {
        Members { attributes: &block.attributes, blocks: Some(&block.blocks) }
    }

    fn block(self, name: &str) -> Option<&'s NestedBlock> {
        self.blocks?.get(name)
    }
}

type Filled = Result<Value, PathError>;

impl Filler {
    pub fn fill(mut self, block: &Block, object: &Value, supplied: &Value) -> Filled {
        self.object(Members::of(block), object, Some(supplied))
    }

    fn refuse(&self, message: &str) -> Filled {
        Err(PathError { path: self.path.clone(), message: message.to_owned() })
    }

    fn within(&mut self, step: PathStep, fill: impl FnOnce(&mut Self) -> Filled) -> Filled {
        self.path.push(step);
        let filled = fill(self);
        self.path.pop();
        filled
    }

    fn object(&mut self, members: Members, object: &Value, supplied: Option<&Value>) -> Filled {
        let Some(fields) = object.fields() else { return Ok(object.clone()) };
        let supplied = supplied.filter(|supplied| !supplied.is_null());
        let Some(names) = supplied.map_or(Some(&[][..]), Value::fields) else {
            return self.refuse("an object is required");
        };
        if let Some((name, _)) = names.iter().find(|(name, _)| self.pass == Pass::Impose && object.get(name).is_none())
        {
            return self
                .within(PathStep::Attr(name.clone()), |filler| filler.refuse("the schema has no such attribute"));
        }
        try_map_children(object, |position, value| {
            let name = &fields[position].0;
            let supplied = supplied.and_then(|supplied| supplied.get(name));
            self.within(PathStep::Attr(name.clone()), |filler| {
                match (members.attributes.get(name), members.block(name)) {
                    (Some(attribute), _) => filler.attribute(attribute, value, supplied),
                    (_, Some(nested)) => filler.objects(nested.nesting, Members::of(&nested.block), value, supplied),
                    _ => Ok(value.clone()),
                }
            })
        })
    }

    /// One supplied object serves every element, and a list serves them by position.
    fn objects(&mut self, nesting: Nesting, members: Members, value: &Value, supplied: Option<&Value>) -> Filled {
        if matches!(nesting, Nesting::Single | Nesting::Group) {
            return self.object(members, value, supplied);
        }
        try_map_children(value, |position, object| {
            let supplied = supplied.and_then(|all| all.items().map_or(Some(all), |items| items.get(position)));
            // A set's order changes as its values become known, so its elements invent alike.
            let step = PathStep::Index(if nesting == Nesting::Set { 0 } else { position });
            self.within(step, |filler| filler.object(members, object, supplied))
        })
    }

    fn attribute(&mut self, attribute: &Attribute, value: &Value, supplied: Option<&Value>) -> Filled {
        let is_open =
            attribute.computed && if self.pass == Pass::Resolve { !value.is_known() } else { value.is_null() };
        if !is_open && let Some(nested) = &attribute.nested {
            return self.objects(
                nested.nesting,
                Members { attributes: &nested.attributes, blocks: None },
                value,
                supplied,
            );
        }
        // An object meant for every element has nothing to serve in a collection that is empty.
        let repeats =
            attribute.nested.as_ref().is_some_and(|nested| matches!(nested.nesting, Nesting::List | Nesting::Set));
        match (self.pass, supplied.filter(|supplied| !repeats || supplied.fields().is_none())) {
            (Pass::Impose, Some(_)) if !attribute.computed => self.refuse("the attribute is not computed"),
            (Pass::Impose, Some(_)) if !is_open => self.refuse("the configuration sets the attribute"),
            (Pass::Impose, None) => Ok(value.clone()),
            _ if !is_open => Ok(value.clone()),
            (Pass::Postpone, _) => Ok(Value::unknown(attribute.ty.clone())),
            (_, supplied) => self.complete(&attribute.ty, supplied),
        }
    }

    /// A value of the type, with whatever `supplied` leaves out invented.
    fn complete(&mut self, ty: &Type, supplied: Option<&Value>) -> Filled {
        let completed = match (ty, supplied) {
            (Type::Object(object), _) if supplied.is_none_or(|supplied| supplied.fields().is_some()) => {
                let fields = object.attributes().iter().map(|(name, ty)| {
                    let supplied = supplied.and_then(|supplied| supplied.get(name));
                    Ok((
                        name.clone(),
                        self.within(PathStep::Attr(name.clone()), |filler| filler.complete(ty, supplied))?,
                    ))
                });
                Value::object(fields.collect::<Result<Vec<_>, PathError>>()?)
            }
            (Type::List(element) | Type::Set(element) | Type::Map(element), Some(supplied)) => {
                try_map_children(supplied, |position, item| {
                    self.within(PathStep::Index(position), |filler| filler.complete(element, Some(item)))
                })?
            }
            (_, Some(supplied)) => supplied.clone(),
            (_, None) => return self.invent(ty),
        };
        convert(&completed, ty).or_else(|error| self.refuse(&error.message))
    }

    fn invent(&mut self, ty: &Type) -> Filled {
        Ok(match ty {
            Type::Bool => Value::bool(false),
            Type::Number => Value::int(0),
            Type::String => Value::string(self.word()),
            Type::List(element) => Value::list((**element).clone(), Vec::new()),
            Type::Set(element) => Value::set((**element).clone(), Vec::new()),
            Type::Map(element) => Value::map((**element).clone(), Vec::<(Str, Value)>::new()),
            Type::Tuple(types) => {
                Value::tuple(types.iter().map(|ty| self.complete(ty, None)).collect::<Result<_, _>>()?)
            }
            _ => Value::null(ty.clone()),
        })
    }

    /// Eight letters and digits.
    fn word(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (self.seed, &self.path).hash(&mut hasher);
        hasher.finish().to_le_bytes().iter().filter_map(|byte| char::from_digit(u32::from(*byte) % 36, 36)).collect()
    }
}

fn try_map_children(value: &Value, mut change: impl FnMut(usize, &Value) -> Filled) -> Filled {
    let changed: Vec<Value> =
        value.children().enumerate().map(|(position, child)| change(position, child)).collect::<Result<_, _>>()?;
    Ok(value.map_children(|position, _| changed[position].clone()))
}
