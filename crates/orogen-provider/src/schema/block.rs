//! Blocks and attributes, and the types they imply.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use orogen_value::{Path, PathStep, Str, Type, Value};
use serde::{Deserialize, Serialize};

use super::Description;

/// The attributes and nested blocks of one object. What follows from them is computed once, so a block
/// must not be changed after its first use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub attributes: BTreeMap<Str, Attribute>,
    pub blocks: BTreeMap<Str, NestedBlock>,
    pub description: Description,
    pub deprecated: bool,
    pub deprecation_message: String,
    /// Each attribute that the provider fills with a copy of an argument, after that argument. Plugins declare none.
    #[serde(skip)]
    pub(super) copies: Vec<(Path, Path)>,
    #[serde(skip)]
    derived: OnceLock<Derived>,
}

#[derive(Clone, Debug)]
struct Derived {
    ty: Type,
    sensitive: bool,
    write_only: bool,
    computed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    /// The type of its values, also when it has nested attributes. It never has optional attributes.
    pub ty: Type,
    pub nested: Option<NestedAttributes>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: bool,
    pub deprecation_message: String,
    pub description: Description,
}

/// The structure of an attribute whose objects have flags of their own (protocol 6).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedAttributes {
    pub attributes: BTreeMap<Str, Attribute>,
    pub nesting: Nesting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedBlock {
    pub block: Block,
    pub nesting: Nesting,
    pub min_items: u64,
    /// Zero is no limit.
    pub max_items: u64,
}

/// How many objects a nested block or attribute holds, and in what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nesting {
    /// One object, or null.
    Single,
    /// One object, never null: an absent block gives an empty one.
    Group,
    List,
    Set,
    Map,
}

impl Nesting {
    fn wrap(self, object: Type) -> Type {
        match self {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => Type::list(object),
            Nesting::Set => Type::set(object),
            Nesting::Map => Type::map(object),
        }
    }
}

impl Block {
    pub fn new(attributes: BTreeMap<Str, Attribute>, blocks: BTreeMap<Str, NestedBlock>) -> Self {
        Self { attributes, blocks, ..Self::default() }
    }

    /// A block with only these attributes.
    pub fn of<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        Self::new(named(attributes), BTreeMap::new())
    }

    pub fn with_attribute(mut self, name: &str, attribute: Attribute) -> Self {
        self.attributes.insert(name.into(), attribute);
        self.derived.take();
        self
    }

    pub fn with_block(mut self, name: &str, nesting: Nesting, block: Block) -> Self {
        self.blocks.insert(name.into(), NestedBlock { block, nesting, min_items: 0, max_items: 0 });
        self.derived.take();
        self
    }

    /// Declares that the attribute at `copy` repeats the argument at `source`.
    pub fn with_copy(mut self, source: &[&str], copy: &[&str]) -> Self {
        let path = |names: &[&str]| names.iter().map(|&name| PathStep::Attr(name.into())).collect();
        self.copies.push((path(source), path(copy)));
        self
    }

    /// The object type of this block's values.
    pub fn implied_type(&self) -> &Type {
        &self.derived().ty
    }

    /// Whether an attribute at any depth is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.derived().sensitive
    }

    /// Whether an attribute at any depth is write-only.
    pub fn has_write_only(&self) -> bool {
        self.derived().write_only
    }

    /// Whether an attribute at any depth is computed.
    pub fn has_computed(&self) -> bool {
        self.derived().computed
    }

    /// The value of a block with nothing written in it.
    pub fn empty_value(&self) -> Value {
        let attributes = self.attributes.iter().map(|(name, a)| (name.clone(), Value::null(a.ty.clone())));
        let blocks = self.blocks.iter().map(|(name, nested)| (name.clone(), nested.empty_value()));
        Value::object(attributes.chain(blocks))
    }

    /// The value that stands for an object that does not exist.
    pub fn null_value(&self) -> Value {
        Value::null(self.implied_type().clone())
    }

    fn derived(&self) -> &Derived {
        self.derived.get_or_init(|| {
            let attributes = self.attributes.iter().map(|(name, a)| (name.clone(), a.ty.clone()));
            let blocks = self.blocks.iter().map(|(name, nested)| (name.clone(), nested.implied_type()));
            let any = |flag: fn(&Attribute) -> bool, inside: fn(&Block) -> bool| {
                self.attributes.values().any(|a| a.any(flag)) || self.blocks.values().any(|b| inside(&b.block))
            };
            Derived {
                ty: Type::object(attributes.chain(blocks)),
                sensitive: any(|a| a.sensitive, Block::has_sensitive),
                write_only: any(|a| a.write_only, Block::has_write_only),
                computed: any(|a| a.computed, Block::has_computed),
            }
        })
    }
}

impl NestedBlock {
    /// Whether the blocks may differ in type, so that a list of them is a tuple and a map an object.
    pub fn is_dynamic(&self) -> bool {
        matches!(self.nesting, Nesting::List | Nesting::Map) && self.block.implied_type().has_dynamic()
    }

    pub fn implied_type(&self) -> Type {
        if self.is_dynamic() { Type::Dynamic } else { self.nesting.wrap(self.block.implied_type().clone()) }
    }

    /// The value when no such block is written.
    pub fn empty_value(&self) -> Value {
        let element = self.block.implied_type().clone();
        match self.nesting {
            Nesting::Single => Value::null(element),
            Nesting::Group => self.block.empty_value(),
            Nesting::List if self.is_dynamic() => Value::tuple(Vec::new()),
            Nesting::Map if self.is_dynamic() => Value::object(Vec::<(Str, Value)>::new()),
            Nesting::List => Value::list(element, Vec::new()),
            Nesting::Set => Value::set(element, Vec::new()),
            Nesting::Map => Value::map(element, Vec::<(Str, Value)>::new()),
        }
    }
}

impl Attribute {
    /// An attribute with no flag set.
    pub fn new(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            deprecated: false,
            deprecation_message: String::new(),
            description: Description::default(),
        }
    }

    pub fn required(ty: Type) -> Self {
        Self { required: true, ..Self::new(ty) }
    }

    pub fn optional(ty: Type) -> Self {
        Self { optional: true, ..Self::new(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        Self { computed: true, ..Self::new(ty) }
    }

    pub fn optional_computed(ty: Type) -> Self {
        Self { optional: true, computed: true, ..Self::new(ty) }
    }

    /// An optional attribute with nested attributes.
    pub fn nested<'a>(nesting: Nesting, attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        let nested = NestedAttributes { attributes: named(attributes), nesting };
        let ty = nested.implied_type();
        Self { nested: Some(nested), ..Self::optional(ty) }
    }

    pub fn and_sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    pub fn and_write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    /// Whether only the provider may set it.
    pub fn is_read_only(&self) -> bool {
        self.computed && !self.optional
    }

    /// Whether this attribute, or one nested in it, has the flag.
    pub fn any(&self, flag: fn(&Attribute) -> bool) -> bool {
        flag(self) || self.nested.iter().flat_map(|nested| nested.attributes.values()).any(|a| a.any(flag))
    }
}

impl NestedAttributes {
    /// The type of one of its objects.
    pub fn object_type(&self) -> Type {
        Type::object(self.attributes.iter().map(|(name, a)| (name.clone(), a.ty.clone())))
    }

    pub fn implied_type(&self) -> Type {
        self.nesting.wrap(self.object_type())
    }
}

fn named<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> BTreeMap<Str, Attribute> {
    attributes.into_iter().map(|(name, attribute)| (Str::from(name), attribute)).collect()
}
