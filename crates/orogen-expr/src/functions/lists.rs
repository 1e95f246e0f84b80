//! Functions that build one list or tuple from others.

use foldhash::HashSet;
use orogen_value::{Kind, Marks, Type, Unknown, Value, convert, unify};

use super::{Args, Failure, Function, Kinds, Param, Shape};
use crate::limits;

const LIST: Param = Param::new("list", Shape::ListOfAny);
const STRINGS: Param = Param::new("list", Shape::ListOfString);
const SEQUENCE: Param = Param::of_kinds("list", Kinds::Sequence).inner_marks();

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("chunklist", &[LIST.inner_marks(), Param::number("size")], Shape::ListOfLists, chunk)
        .typed_by(|args| Ok(Type::list(args[0].ty())))
        .describe("Splits a list into lists of a given length."),
    Function::new("compact", &[STRINGS], Shape::ListOfString, compact)
        .describe("Removes the empty strings and nulls from a list."),
    Function::new("concat", &[], Shape::Any, concat)
        .variadic(Param::of_kinds("seqs", Kinds::ListOrTuple).inner_marks())
        .typed_by(concat_type)
        .describe("Joins lists end to end."),
    Function::new("distinct", &[LIST], Shape::ListOfAny, distinct)
        .typed_by(|args| Ok(args[0].ty()))
        .describe("Removes the repeated elements from a list, keeping the first of each."),
    Function::new("flatten", &[Param::any("list").inner_marks()], Shape::Any, flatten)
        .describe("Replaces each list inside a list with its elements, at any depth."),
    Function::new("reverse", &[SEQUENCE], Shape::Any, reverse)
        .typed_by(|args| Ok(reversed_type(args[0].type_ref())))
        .describe("Returns a list in reverse order."),
    Function::new(
        "slice",
        &[
            Param::of_kinds("list", Kinds::ListOrTuple).inner_marks(),
            Param::number("start_index"),
            Param::number("end_index"),
        ],
        Shape::Any,
        slice,
    )
    .typed_by(slice_type)
    .describe("Returns the elements of a list from one index up to, but not including, another."),
    Function::new("sort", &[STRINGS.unknown()], Shape::ListOfString, sort)
        .describe("Sorts a list of strings by their code points."),
];

/// A list of the same type as `like`, or a tuple if that is one.
fn same_kind(like: &Value, items: Vec<Value>) -> Value {
    match like.kind() {
        Kind::Tuple(_) => Value::tuple(items),
        _ => Value::sequence(like.type_ref(), items),
    }
}

fn chunk(args: &Args) -> Result<Value, Failure> {
    let size = Some(args.count(1)?).filter(|size| *size > 0).unwrap_or(usize::MAX);
    let chunks = args.items(0).chunks(size).map(|chunk| same_kind(&args[0], chunk.to_vec()));
    Ok(Value::list(args[0].ty(), chunks.collect()))
}

fn compact(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        return Ok(Value::unknown(args[0].ty()));
    }
    let kept = args.items(0).iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty()));
    Ok(same_kind(&args[0], kept.cloned().collect()))
}

/// The type of the result if all the arguments are lists that unify.
fn common_list(args: &Args) -> Option<Type> {
    let is_list = |arg: &Value| !matches!(arg.kind(), Kind::Tuple(_)) && matches!(arg.type_ref(), Type::List(_));
    args.iter().all(is_list).then(|| unify(&args.iter().map(Value::ty).collect::<Vec<_>>()))?
}

fn concat_type(args: &Args) -> Result<Type, Failure> {
    let element_types = |arg: &Value| match arg.type_ref() {
        Type::Tuple(types) => Some(types.to_vec()),
        _ => Some(arg.items()?.iter().map(Value::ty).collect()),
    };
    let tuple = || Some(Type::tuple(args.iter().map(element_types).collect::<Option<Vec<_>>>()?.concat()));
    Ok(common_list(args).or_else(tuple).unwrap_or(Type::Dynamic))
}

fn concat(args: &Args) -> Result<Value, Failure> {
    if args.is_empty() {
        return Err(Failure::new("at least one list is required"));
    }
    limits::check_elements(args.iter().map(Value::weight).sum())?;
    let mut items = Vec::with_capacity(args.iter().filter_map(Value::len).sum());
    let Some(ty) = common_list(args) else {
        items.extend(args.iter().flat_map(Value::children).cloned());
        return Ok(Value::tuple(items));
    };
    for (index, arg) in args.iter().enumerate() {
        items.extend(convert(arg, &ty).map_err(|error| Failure::conversion(index, &error))?.children().cloned());
    }
    gathered(&ty, items)
}

/// A list or set of items from several that conform to `ty`. Where that is `Dynamic`, they may still disagree.
pub(super) fn gathered(ty: &Type, items: Vec<Value>) -> Result<Value, Failure> {
    let typed = || items.iter().filter(|item| !item.is_untyped());
    if !ty.has_dynamic() || typed().next().is_none() {
        return Ok(Value::sequence(ty, items));
    }
    let element = unify(&typed().map(Value::ty).collect::<Vec<_>>()).unwrap_or(Type::Dynamic);
    convert(&Value::tuple(items), &ty.map_element(|_| element)).map_err(|error| Failure::new(error.message))
}

fn distinct(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        return Ok(Value::unknown(args[0].ty()));
    }
    let mut seen = HashSet::default();
    Ok(same_kind(&args[0], args.items(0).iter().filter(|item| seen.insert(*item)).cloned().collect()))
}

fn flatten(args: &Args) -> Result<Value, Failure> {
    /// Returns whether the number of leaves is known.
    fn gather(value: &Value, leaves: &mut Vec<Value>, marks: &mut Marks) -> bool {
        if value.is_null() || !value.is_untyped() && !Kinds::Sequence.admits(value) {
            leaves.push(value.clone());
            return true;
        }
        *marks |= value.marks();
        value.children().fold(value.has_known_length(), |is_known, item| gather(item, leaves, marks) & is_known)
    }
    Kinds::Sequence.require(0, &args[0])?;
    let (mut leaves, mut marks) = (Vec::new(), Marks::NONE);
    let is_known = gather(&args[0], &mut leaves, &mut marks);
    Ok(if is_known { Value::tuple(leaves) } else { Value::dynamic() }.into_marked(marks))
}

fn reversed_type(ty: &Type) -> Type {
    match ty {
        Type::Tuple(types) => Type::tuple(types.iter().rev().cloned()),
        Type::Set(element) => Type::List(element.clone()),
        _ => ty.clone(),
    }
}

fn reverse(args: &Args) -> Result<Value, Failure> {
    let items = args.items(0).iter().rev().cloned().collect();
    Ok(match args[0].kind() {
        Kind::Tuple(_) => Value::tuple(items),
        _ => Value::sequence(&reversed_type(args[0].type_ref()), items),
    })
}

/// The start and end of a slice, if both are known, after checking whatever is known.
fn slice_bounds(args: &Args) -> Result<Option<(usize, usize)>, Failure> {
    let length = match args[0].as_unknown().map(|unknown| &unknown.ty) {
        Some(Type::Tuple(types)) => Some(types.len()),
        _ => args[0].len(),
    };
    let bound = |index: usize| match args[index].is_known().then(|| args.count(index)).transpose()? {
        Some(bound) if length.is_some_and(|length| bound > length) => {
            Err(Failure::argument(index, "the index is past the end of the list"))
        }
        bound => Ok(bound),
    };
    match bound(1)?.zip(bound(2)?) {
        Some((start, end)) if start > end => Err(Failure::argument(1, "the start must not be after the end")),
        bounds => Ok(bounds),
    }
}

fn slice_type(args: &Args) -> Result<Type, Failure> {
    Ok(match (args[0].type_ref(), slice_bounds(args)?) {
        (Type::Tuple(types), Some((start, end))) => Type::Tuple(types[start..end].into()),
        (Type::Tuple(_), None) => Type::Dynamic,
        (list, _) => list.clone(),
    })
}

fn slice(args: &Args) -> Result<Value, Failure> {
    let (start, end) = slice_bounds(args)?.unwrap_or_default();
    Ok(same_kind(&args[0], args.items(0)[start..end].to_vec()))
}

fn sort(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        let (min_len, max_len) = args[0].length_range();
        return Ok(Value::refined(Unknown { min_len, max_len, ..Unknown::not_null(args[0].ty()) }));
    }
    if let Some(index) = args.items(0).iter().position(Value::is_null) {
        return Err(Failure::argument(0, format!("element {index} is null, which has no place in the order")));
    }
    let mut items = args.items(0).to_vec();
    items.sort_unstable_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(same_kind(&args[0], items))
}
