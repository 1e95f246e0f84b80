//! Type expressions such as `list(object({ a = optional(string, "x") }))`.

use std::collections::BTreeMap;

use orogen_syntax::{Call, Diagnostic, Diagnostics, Expr, suggestion};
use orogen_value::{PathError, Str, Type, Value, convert};

use crate::evaluate_constant;

const KEYWORDS: [&str; 4] = ["any", "bool", "number", "string"];
const CONSTRUCTORS: [&str; 5] = ["list", "map", "object", "set", "tuple"];

/// A type with the default values of its optional attributes.
#[derive(Clone, Debug)]
pub struct TypeConstraint {
    pub ty: Type,
    defaults: Defaults,
}

/// Mirrors the type wherever there is a default value further in.
#[derive(Clone, Debug, Default)]
enum Defaults {
    #[default]
    None,
    Elements(Box<Defaults>),
    Positions(Vec<Defaults>),
    Attributes(BTreeMap<Str, AttributeDefaults>),
}

#[derive(Clone, Debug)]
struct AttributeDefaults {
    value: Option<Value>,
    inner: Defaults,
}

impl From<Type> for TypeConstraint {
    fn from(ty: Type) -> TypeConstraint {
        TypeConstraint { ty, defaults: Defaults::None }
    }
}

impl Default for TypeConstraint {
    fn default() -> TypeConstraint {
        TypeConstraint::any()
    }
}

impl TypeConstraint {
    /// The constraint that every value meets.
    pub fn any() -> TypeConstraint {
        Type::Dynamic.into()
    }

    /// Reads a `type` argument, in which a bare `list` or `map` is short for `list(any)` or `map(any)`.
    pub fn parse(expr: &Expr) -> Result<TypeConstraint, Diagnostics> {
        match expr.as_keyword().as_deref() {
            Some("list") => Ok(Type::list(Type::Dynamic).into()),
            Some("map") => Ok(Type::map(Type::Dynamic).into()),
            _ => parse(expr),
        }
    }

    /// Fills in defaults where attributes are absent or null, then converts.
    pub fn convert(&self, value: &Value) -> Result<Value, PathError> {
        convert(&self.defaults.apply(value), &self.ty)
    }
}

impl TypeConstraint {
    /// The default of each optional attribute that has one, at any depth.
    pub fn defaults(&self) -> Vec<(&Str, &Value)> {
        let (mut found, mut open) = (Vec::new(), vec![&self.defaults]);
        while let Some(defaults) = open.pop() {
            match defaults {
                Defaults::None => {}
                Defaults::Elements(inner) => open.push(inner),
                Defaults::Positions(inner) => open.extend(inner),
                Defaults::Attributes(attributes) => {
                    found.extend(attributes.iter().filter_map(|(name, it)| Some((name, it.value.as_ref()?))));
                    open.extend(attributes.values().map(|it| &it.inner));
                }
            }
        }
        found
    }
}

impl Defaults {
    fn is_none(&self) -> bool {
        matches!(self, Defaults::None)
    }

    /// Containers come back as tuples and objects, since their elements may now differ in type.
    fn apply(&self, value: &Value) -> Value {
        let applied = match (self, value.items(), value.fields()) {
            (Defaults::Elements(inner), Some(items @ [_, ..]), _) => {
                Value::tuple(items.iter().map(|item| inner.apply(item)).collect())
            }
            (Defaults::Elements(inner), _, Some(fields @ [_, ..])) => {
                Value::object(fields.iter().map(|(key, element)| (key.clone(), inner.apply(element))))
            }
            (Defaults::Positions(inner), Some(items), _) if inner.len() == items.len() => {
                Value::tuple(inner.iter().zip(items).map(|(inner, item)| inner.apply(item)).collect())
            }
            (Defaults::Attributes(attributes), _, Some(fields)) => {
                let filled = attributes
                    .iter()
                    .filter_map(|(name, defaults)| Some((name.clone(), defaults.fill(value.get(name))?)));
                Value::object(fields.iter().cloned().chain(filled))
            }
            _ => return value.clone(),
        };
        applied.into_marked(value.marks())
    }
}

impl AttributeDefaults {
    fn fill(&self, given: Option<&Value>) -> Option<Value> {
        match (given, &self.value) {
            (Some(given), Some(default)) if given.is_null() => Some(default.marked(given.marks())),
            (Some(given), Some(default)) if !default.is_null() => Some(self.inner.apply(given).refined_not_null()),
            (Some(given), _) => Some(self.inner.apply(given)),
            (None, default) => default.clone(),
        }
    }
}

fn invalid(expr: &Expr, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error("Invalid type specification", detail).at(expr.span()).into()
}

pub(crate) fn parse(expr: &Expr) -> Result<TypeConstraint, Diagnostics> {
    if let Some(call) = expr.as_call() {
        return parse_constructor(expr, &call);
    }
    match expr.as_keyword().as_deref() {
        Some("any") => Ok(Type::Dynamic.into()),
        Some("bool") => Ok(Type::Bool.into()),
        Some("number") => Ok(Type::Number.into()),
        Some("string") => Ok(Type::String.into()),
        Some(name) if CONSTRUCTORS.contains(&name) => Err(invalid(expr, constructor_usage(name))),
        Some(name) => Err(invalid(expr, format!("There is no type named {name:?}.{}", suggestion(name, KEYWORDS)))),
        None if expr.is_native_string() => {
            Err(invalid(expr, "A type is written without quotes, such as string or list(string)."))
        }
        None => Err(invalid(expr, "A type is a keyword such as string, or a constructor such as list(string).")),
    }
}

fn constructor_usage(name: &str) -> String {
    match name {
        "object" => "The object type takes its attributes, as in object({ name = string }).".to_owned(),
        "tuple" => "The tuple type takes the types of its elements, as in tuple([string, number]).".to_owned(),
        _ => format!("The {name} type takes the type of its elements, as in {name}(string)."),
    }
}

fn parse_constructor(expr: &Expr, call: &Call) -> Result<TypeConstraint, Diagnostics> {
    let name = call.name.as_str();
    let collection = |make: fn(Type) -> Type, element: &Expr| {
        let TypeConstraint { ty, defaults } = parse(element)?;
        let defaults = if defaults.is_none() { defaults } else { Defaults::Elements(Box::new(defaults)) };
        Ok(TypeConstraint { ty: make(ty), defaults })
    };
    match (name, &call.args[..]) {
        ("list", [element]) => collection(Type::list, element),
        ("set", [element]) => collection(Type::set, element),
        ("map", [element]) => collection(Type::map, element),
        ("tuple", [elements]) => parse_tuple(elements),
        ("object", [attributes]) => parse_object(attributes),
        ("optional", _) => Err(invalid(expr, "Only the attributes of an object type can be optional.")),
        _ if CONSTRUCTORS.contains(&name) => Err(invalid(expr, constructor_usage(name))),
        _ if KEYWORDS.contains(&name) => Err(invalid(expr, format!("The {name} type takes no arguments."))),
        _ => Err(invalid(expr, format!("There is no type named {name:?}.{}", suggestion(name, CONSTRUCTORS)))),
    }
}

fn parse_tuple(expr: &Expr) -> Result<TypeConstraint, Diagnostics> {
    let elements = expr.as_list().ok_or_else(|| invalid(expr, constructor_usage("tuple")))?;
    let mut diagnostics = Diagnostics::new();
    let parsed = elements.iter().filter_map(|element| diagnostics.collect(parse(element)));
    let (types, defaults): (Vec<_>, Vec<_>) = parsed.map(|element| (element.ty, element.defaults)).unzip();
    let defaults = if defaults.iter().all(Defaults::is_none) { Defaults::None } else { Defaults::Positions(defaults) };
    diagnostics.into_result(TypeConstraint { ty: Type::tuple(types), defaults })
}

fn parse_object(expr: &Expr) -> Result<TypeConstraint, Diagnostics> {
    let items = expr.as_map().ok_or_else(|| invalid(expr, constructor_usage("object")))?;
    let mut diagnostics = Diagnostics::new();
    let (mut types, mut optional, mut defaults) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
    for item in items {
        let Some(name) = item.key.as_keyword() else {
            diagnostics.extend(invalid(&item.key, "The attributes of an object type are bare names, without quotes."));
            continue;
        };
        let modifier = item.value.as_call().filter(|call| call.name == "optional");
        let parsed = match &modifier {
            Some(call) => parse_optional(&item.value, &call.args),
            None => parse(&item.value).map(|constraint| (constraint, None)),
        };
        let Some((constraint, value)) = diagnostics.collect(parsed) else { continue };
        if types.insert(name.clone(), constraint.ty).is_some() {
            diagnostics.extend(invalid(&item.key, format!("The attribute {name:?} is declared twice.")));
        }
        optional.extend(modifier.map(|_| name.clone()));
        if value.is_some() || !constraint.defaults.is_none() {
            defaults.insert(name, AttributeDefaults { value, inner: constraint.defaults });
        }
    }
    let defaults = if defaults.is_empty() { Defaults::None } else { Defaults::Attributes(defaults) };
    diagnostics.into_result(TypeConstraint { ty: Type::object_with_optional(types, optional), defaults })
}

fn parse_optional(expr: &Expr, args: &[Expr]) -> Result<(TypeConstraint, Option<Value>), Diagnostics> {
    match args {
        [ty] => Ok((parse(ty)?, None)),
        [ty, default] => {
            let constraint = parse(ty)?;
            let value = constraint.convert(&evaluate_constant(default)?).map_err(|error| {
                let detail = format!("This default does not suit the attribute's type: {error}.");
                Diagnostic::error("Invalid default value for optional attribute", detail).at(default.span())
            })?;
            Ok((constraint, Some(value)))
        }
        _ => Err(invalid(expr, "optional takes a type and, if wanted, a default: optional(number, 80).")),
    }
}

/// A type as it is written in a `type` argument, on one line.
pub fn type_to_source(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "any".to_owned(),
        Type::Bool | Type::Number | Type::String => ty.keyword().to_owned(),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            format!("{}({})", ty.keyword(), type_to_source(element))
        }
        Type::Tuple(elements) => {
            format!("tuple([{}])", elements.iter().map(type_to_source).collect::<Vec<_>>().join(", "))
        }
        Type::Object(object) if object.is_empty() => "object({})".to_owned(),
        Type::Object(object) => {
            let attribute = |(name, ty): &(Str, Type)| match type_to_source(ty) {
                ty if object.is_optional(name) => format!("{name} = optional({ty})"),
                ty => format!("{name} = {ty}"),
            };
            format!("object({{ {} }})", object.iter().map(attribute).collect::<Vec<_>>().join(", "))
        }
    }
}
