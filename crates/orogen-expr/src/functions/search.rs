//! Functions that measure a collection, or find or pick something in it.

use std::cmp::Ordering;

use foldhash::HashSet;
use orogen_value::{Bound, Kind, Type, Unknown, Value, convert, unify};
use unicode_segmentation::UnicodeSegmentation;

use super::{Args, Failure, Function, Kinds, Param, Shape};

const BOOLS: &[Param] = &[Param::new("list", Shape::ListOfBool)];
const INDEXED: Param = Param::of_kinds("list", Kinds::ListOrTuple);
const SEQUENCE: Param = Param::of_kinds("list", Kinds::Sequence);

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("alltrue", BOOLS, Shape::Bool, all_true).describe("Says whether every element of a list is true."),
    Function::new("anytrue", BOOLS, Shape::Bool, any_true).describe("Says whether any element of a list is true."),
    Function::new("coalesce", &[], Shape::Any, coalesce)
        .variadic(Param::any("vals").nullable().unknown().untyped())
        .describe("Returns the first argument that is neither null nor an empty string."),
    Function::new("coalescelist", &[], Shape::Any, coalesce_list)
        .variadic(Param::any("vals").nullable().unknown().untyped())
        .describe("Returns the first list that is not empty."),
    Function::new("contains", &[Param::any("list"), Param::any("value").nullable()], Shape::Any, contains)
        .typed_by(|_| Ok(Type::Bool))
        .describe("Says whether a list or set has an element that equals a value."),
    Function::new("element", &[INDEXED.inner_marks(), Param::number("index")], Shape::Any, element)
        .typed_by(element_type)
        .may_return_null()
        .describe("Returns the element of a list at an index, wrapping around at either end."),
    Function::new("index", &[Param::any("list"), Param::any("value")], Shape::Any, index)
        .typed_by(|_| Ok(Type::Number))
        .describe("Returns the index of the first element of a list that equals a value."),
    Function::new(
        "length",
        &[Param::of_kinds("value", Kinds::StringOrContainer).unknown().untyped().inner_marks()],
        Shape::Number,
        length,
    )
    .describe("Counts the elements of a collection or the characters of a string."),
    Function::new(
        "matchkeys",
        &[
            Param::new("values", Shape::ListOfAny),
            Param::new("keys", Shape::ListOfAny),
            Param::new("searchset", Shape::ListOfAny),
        ],
        Shape::ListOfAny,
        match_keys,
    )
    .typed_by(|args| common_key_list(args).map(|_| args[0].ty()))
    .describe("Returns the values whose keys, at the same index of a second list, are in a third."),
    Function::new("one", &[SEQUENCE], Shape::Any, one)
        .typed_by(one_type)
        .may_return_null()
        .describe("Returns the only element of a list or set, or null if it is empty."),
];

fn all_true(args: &Args) -> Result<Value, Failure> {
    Ok(match args.items(0).iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if !item.is_known() => Value::unknown(Type::Bool),
        other => Value::bool(other.is_none()),
    })
}

fn any_true(args: &Args) -> Result<Value, Failure> {
    let found = args.items(0).iter().any(|item| item.as_bool() == Some(true));
    Ok(if found || args.are_wholly_known() { Value::bool(found) } else { Value::unknown(Type::Bool) })
}

fn coalesce(args: &Args) -> Result<Value, Failure> {
    let nothing = || Failure::new("there is no argument other than null and the empty string");
    let ty = unify(&args.iter().map(Value::ty).collect::<Vec<_>>());
    let ty =
        ty.ok_or_else(|| if args.is_empty() { nothing() } else { Failure::new("the arguments have no common type") })?;
    for (index, arg) in args.iter().enumerate() {
        match convert(arg, &ty).map_err(|error| Failure::conversion(index, &error))? {
            value if !value.is_known() => return Ok(Value::unknown(ty)),
            value if value.is_null() || value.as_str() == Some("") => {}
            value => return Ok(value),
        }
    }
    Err(nothing())
}

fn coalesce_list(args: &Args) -> Result<Value, Failure> {
    let known = || args.iter().take_while(|arg| arg.is_known());
    if let Some(index) = known().position(|arg| !Kinds::ListOrTuple.admits(arg)) {
        return Err(Failure::argument(index, "a list or tuple is required"));
    }
    match args.iter().find(|arg| !arg.is_known() || arg.len().is_some_and(|length| length > 0)) {
        Some(list) => Ok(if list.is_known() { list.clone() } else { Value::dynamic() }),
        None => Err(Failure::new("there is no list that has an element")),
    }
}

fn contains(args: &Args) -> Result<Value, Failure> {
    Kinds::Sequence.require(0, &args[0])?;
    let (items, wanted) = (args.items(0), &args[1]);
    if let (Kind::Set(_), Some(text)) = (args[0].kind(), wanted.as_str())
        && args.are_wholly_known()
    {
        // A set's strings are sorted, with any null after them.
        let search = items.binary_search_by(|item| item.as_str().map_or(Ordering::Greater, |item| item.cmp(text)));
        return Ok(Value::bool(search.is_ok()));
    }
    let mut result = Value::bool(false);
    for item in items {
        match wanted.known_equality(item) {
            Some(true) => return Ok(Value::bool(true)),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    Ok(result)
}

fn wrapped_index(args: &Args, length: usize) -> Result<usize, Failure> {
    let index = args.int(1)?.checked_rem_euclid(length as i64);
    index.map(|index| index as usize).ok_or_else(|| Failure::argument(0, "the list is empty"))
}

fn element_type(args: &Args) -> Result<Type, Failure> {
    Ok(match args[0].type_ref() {
        Type::Tuple(types) if args[1].is_known() => types[wrapped_index(args, types.len())?].clone(),
        ty => ty.element().cloned().unwrap_or(Type::Dynamic),
    })
}

fn element(args: &Args) -> Result<Value, Failure> {
    Ok(args.items(0)[wrapped_index(args, args.items(0).len())?].clone())
}

fn index(args: &Args) -> Result<Value, Failure> {
    Kinds::ListOrTuple.require(0, &args[0])?;
    for (position, item) in args.items(0).iter().enumerate() {
        match item.known_equality(&args[1]) {
            Some(true) => return Ok(Value::number(position.into())),
            Some(false) => {}
            None => return Ok(Value::unknown(Type::Number)),
        }
    }
    Err(Failure::argument(1, "the list has no element that equals this"))
}

fn length(args: &Args) -> Result<Value, Failure> {
    let characters =
        |text: &str| if text.is_ascii() && !text.contains('\r') { text.len() } else { text.graphemes(true).count() };
    let (least, most) = match args[0].kind() {
        Kind::String(text) => return Ok(Value::number(characters(text).into())),
        Kind::Unknown(unknown) if unknown.ty.is_dynamic() => return Ok(Value::unknown(Type::Number)),
        Kind::Unknown(unknown) if unknown.ty == Type::String => (characters(&unknown.prefix), None),
        _ => args[0].length_range(),
    };
    if most == Some(least) {
        return Ok(Value::number(least.into()));
    }
    let bound = |length: usize| Bound::inclusive(length.into());
    Ok(Value::refined(Unknown { min: Some(bound(least)), max: most.map(bound), ..Unknown::not_null(Type::Number) }))
}

fn common_key_list(args: &Args) -> Result<Type, Failure> {
    unify(&[args[1].ty(), args[2].ty()]).ok_or_else(|| Failure::argument(2, "it has no common type with the keys"))
}

fn match_keys(args: &Args) -> Result<Value, Failure> {
    let ty = common_key_list(args)?;
    if args[0].len() != args[1].len() {
        return Err(Failure::argument(1, "there must be as many keys as values"));
    }
    if !args.are_wholly_known() && !args[2].is_empty() {
        return Ok(Value::unknown(args[0].ty()));
    }
    let converted = |index: usize| convert(&args[index], &ty).map_err(|error| Failure::conversion(index, &error));
    let (keys, search_set) = (converted(1)?, converted(2)?);
    let wanted: HashSet<&Value> = search_set.children().collect();
    let matched = args.items(0).iter().zip(keys.children()).filter(|(_, key)| wanted.contains(key));
    Ok(Value::sequence(args[0].type_ref(), matched.map(|(value, _)| value.clone()).collect()))
}

fn too_many() -> Failure {
    Failure::argument(0, "it must have at most one element")
}

fn one_type(args: &Args) -> Result<Type, Failure> {
    match args[0].type_ref() {
        Type::Tuple(types) if types.len() > 1 => Err(too_many()),
        Type::Tuple(types) => Ok(types.first().cloned().unwrap_or(Type::Dynamic)),
        ty => Ok(ty.element().cloned().unwrap_or(Type::Dynamic)),
    }
}

fn one(args: &Args) -> Result<Value, Failure> {
    match args.items(0) {
        [] => one_type(args).map(Value::null),
        [only] => Ok(only.clone()),
        _ if !args[0].has_known_length() => one_type(args).map(Value::unknown),
        _ => Err(too_many()),
    }
}
