//! Functions on maps and objects.

use std::collections::BTreeMap;

use orogen_syntax::suggestion;
use orogen_value::{Kind, Str, Type, Value, convert, quote};

use super::{Args, Failure, Function, Kinds, Param, Shape};

const fn mapping(name: &'static str) -> Param {
    Param::of_kinds(name, Kinds::MapOrObject).inner_marks()
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("keys", &[mapping("inputMap").unknown()], Shape::Any, keys)
        .describe("Returns the keys of a map, in order."),
    Function::new("lookup", &[mapping("inputMap"), Param::string("key").inner_marks()], Shape::Any, lookup)
        .variadic(Param::verbatim("default"))
        .typed_by(lookup_type)
        .may_return_null()
        .describe("Returns the element of a map with a key, or a default if there is none."),
    Function::new("merge", &[], Shape::Any, merge)
        .variadic(mapping("maps").nullable())
        .typed_by(|args| Ok(merged_type(args)))
        .describe("Combines maps into one. Where they share a key, the last wins."),
    Function::new("transpose", &[Param::new("values", Shape::MapOfStringLists)], Shape::MapOfStringLists, transpose)
        .describe("Swaps the keys and the values of a map of lists of strings."),
    Function::new("values", &[mapping("mapping")], Shape::Any, values)
        .typed_by(|args| Ok(values_type(args[0].type_ref())))
        .describe("Returns the values of a map, in the order of their keys."),
    Function::new(
        "zipmap",
        &[
            Param::new("keys", Shape::ListOfString).inner_marks(),
            Param::of_kinds("values", Kinds::ListOrTuple).inner_marks(),
        ],
        Shape::Any,
        zip,
    )
    .typed_by(zipped_type)
    .describe("Builds a map from a list of keys and a list of values."),
];

fn key_values<T>(entries: &[(Str, T)]) -> Vec<Value> {
    entries.iter().map(|(key, _)| Kind::String(key.clone()).into()).collect()
}

fn keys(args: &Args) -> Result<Value, Failure> {
    Ok(match args[0].kind() {
        Kind::Object(fields) => Value::tuple(key_values(fields)),
        Kind::Map(fields) => Value::sequence(Shape::ListOfString.ty(), key_values(fields)),
        _ => match args[0].type_ref() {
            Type::Object(object) => Value::tuple(key_values(object)),
            _ => Value::unknown(Shape::ListOfString.ty().clone()),
        },
    })
}

/// The default, which for a map must suit its elements even if it goes unused.
fn lookup_default(args: &Args) -> Result<Option<Value>, Failure> {
    match &args[2..] {
        [] => Ok(None),
        [default] if matches!(args[0].kind(), Kind::Object(_)) => Ok(Some(default.clone())),
        [default] => {
            convert(default, args[0].type_ref().element().unwrap_or(&Type::Dynamic)).map(Some).map_err(|error| {
                Failure::argument(2, format!("it must have the type of the map's elements: {}", error.message))
            })
        }
        _ => Err(Failure::argument(3, "there can be only one default")),
    }
}

fn missing_key(args: &Args) -> Failure {
    let near = suggestion(args.str(1), args.fields(0).iter().map(|(key, _)| key));
    Failure::argument(1, "no default is given and the map lacks this key")
        .details(format!("{}.{near}", quote(args.str(1))))
}

fn lookup_type(args: &Args) -> Result<Type, Failure> {
    let default = lookup_default(args)?;
    match (args[0].type_ref(), args[1].as_str()) {
        (Type::Object(object), Some(key)) => {
            object.get(key).cloned().or(default.as_ref().map(Value::ty)).ok_or_else(|| missing_key(args))
        }
        (ty, _) => Ok(ty.element().cloned().unwrap_or(Type::Dynamic)),
    }
}

fn lookup(args: &Args) -> Result<Value, Failure> {
    let default = lookup_default(args)?;
    args[0].get(args.str(1)).cloned().or(default).ok_or_else(|| missing_key(args))
}

/// The type of all the arguments, if they are maps of one type.
fn common_map<'a>(args: &'a Args) -> Option<&'a Type> {
    let map_type = |arg: &'a Value| {
        (!matches!(arg.kind(), Kind::Object(_))).then(|| arg.type_ref()).filter(|ty| matches!(ty, Type::Map(_)))
    };
    map_type(args.first()?).filter(|first| args.iter().all(|arg| map_type(arg) == Some(first)))
}

fn merged_type(args: &Args) -> Type {
    let attributes = |arg: &Value| match arg.type_ref() {
        Type::Dynamic => None,
        _ if arg.is_null() => Some(Vec::new()),
        Type::Object(object) => Some(object.to_vec()),
        _ => Some(arg.fields()?.iter().map(|(key, element)| (key.clone(), element.ty())).collect()),
    };
    let object = || Some(Type::object(args.iter().map(attributes).collect::<Option<Vec<_>>>()?.concat()));
    common_map(args).cloned().or_else(object).unwrap_or(Type::Dynamic)
}

fn merge(args: &Args) -> Result<Value, Failure> {
    let mut entries = Vec::with_capacity(args.iter().filter_map(Value::len).sum());
    args.iter().filter_map(Value::fields).for_each(|fields| entries.extend_from_slice(fields));
    Ok(match common_map(args).and_then(Type::element) {
        Some(element) => Value::map(element.clone(), entries),
        None => Value::object(entries),
    })
}

fn transpose(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        return Ok(Value::unknown(args[0].ty()));
    }
    let has_null = || Failure::argument(0, "neither the lists nor their elements may be null");
    let mut transposed: BTreeMap<&Str, Vec<Value>> = BTreeMap::new();
    for (key, list) in args.fields(0) {
        for item in list.items().ok_or_else(has_null)? {
            transposed.entry(item.as_string().ok_or_else(has_null)?).or_default().push(Value::string(key));
        }
    }
    let list = Shape::ListOfString.ty();
    Ok(Value::map(list.clone(), transposed.into_iter().map(|(key, keys)| (key.clone(), Value::sequence(list, keys)))))
}

fn values_type(ty: &Type) -> Type {
    match ty {
        Type::Object(object) => Type::tuple(object.iter().map(|(_, ty)| ty.clone())),
        _ => Type::list(ty.element().cloned().unwrap_or(Type::Dynamic)),
    }
}

fn values(args: &Args) -> Result<Value, Failure> {
    let items = args[0].children().cloned().collect();
    Ok(match args[0].kind() {
        Kind::Object(_) => Value::tuple(items),
        _ => Value::sequence(&values_type(args[0].type_ref()), items),
    })
}

/// The known keys of `zipmap`, which must be as many as the values.
fn zipped_keys(args: &Args, values: usize) -> Result<Vec<Str>, Failure> {
    let keys: Option<Vec<Str>> = args.items(0).iter().map(|key| key.as_string().cloned()).collect();
    match keys {
        Some(keys) if keys.len() == values => Ok(keys),
        Some(keys) => {
            Err(Failure::new("there must be as many keys as values").details(format!("{} and {values}", keys.len())))
        }
        None => Err(Failure::argument(0, "a key must not be null")),
    }
}

fn zipped_type(args: &Args) -> Result<Type, Failure> {
    Ok(match args[1].type_ref() {
        Type::List(element) => Type::Map(element.clone()),
        Type::Tuple(types) if args[0].is_wholly_known() => {
            Type::object(zipped_keys(args, types.len())?.into_iter().zip(types.iter().cloned()))
        }
        _ => Type::Dynamic,
    })
}

fn zip(args: &Args) -> Result<Value, Failure> {
    if !args[0].is_wholly_known() {
        return zipped_type(args).map(Value::unknown);
    }
    let entries = zipped_keys(args, args.items(1).len())?.into_iter().zip(args.items(1).iter().cloned());
    let zipped = match args[1].kind() {
        Kind::Tuple(_) => Value::object(entries),
        _ => Value::map(args[1].type_ref().element().cloned().unwrap_or(Type::Dynamic), entries),
    };
    Ok(zipped.into_marked(args[0].deep_marks()))
}
