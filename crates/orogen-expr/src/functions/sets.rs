//! Set operations.

use foldhash::HashSet;
use orogen_value::{Type, Value, convert, unify};

use super::lists::gathered;
use super::{Args, Failure, Function, Kinds, Param, Shape};
use crate::limits;

const fn set(name: &'static str) -> Param {
    Param::new(name, Shape::SetOfAny)
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("setintersection", &[set("first_set")], Shape::SetOfAny, |args| filter_first(args, true))
        .variadic(set("other_sets"))
        .typed_by(common_set)
        .describe("Returns the elements that all the sets have."),
    Function::new("setproduct", &[], Shape::Any, product)
        .variadic(Param::of_kinds("sets", Kinds::Sequence).unknown().inner_marks())
        .describe("Returns every combination of one element from each list or set."),
    Function::new("setsubtract", &[set("a"), set("b")], Shape::SetOfAny, |args| filter_first(args, false))
        .typed_by(common_set)
        .describe("Returns the elements of the first set that the second lacks."),
    Function::new("setunion", &[set("first_set")], Shape::SetOfAny, union)
        .variadic(set("other_sets"))
        .typed_by(common_set)
        .describe("Returns the elements that any of the sets has."),
];

fn common_set(args: &Args) -> Result<Type, Failure> {
    let has_say = |arg: &&Value| !arg.is_empty() || arg.type_ref() != Shape::SetOfAny.ty();
    let elements: Vec<Type> = args.iter().filter(has_say).filter_map(|arg| arg.type_ref().element().cloned()).collect();
    let element = if elements.is_empty() { Some(Type::Dynamic) } else { unify(&elements) };
    element.map(Type::set).ok_or_else(|| Failure::new("the elements of the sets have no common type"))
}

fn converted(args: &Args, ty: &Type) -> Result<Vec<Value>, Failure> {
    args.iter()
        .enumerate()
        .map(|(index, arg)| convert(arg, ty).map_err(|error| Failure::conversion(index, &error)))
        .collect()
}

/// The elements of the first set whose presence in each of the others is as `wanted`.
fn filter_first(args: &Args, wanted: bool) -> Result<Value, Failure> {
    let ty = common_set(args)?;
    if !args.are_wholly_known() {
        return Ok(Value::unknown(ty));
    }
    let sets = converted(args, &ty)?;
    let others: Vec<HashSet<&Value>> = sets[1..].iter().map(|set| set.children().collect()).collect();
    let kept = sets[0].children().filter(|item| others.iter().all(|other| other.contains(item) == wanted));
    Ok(Value::sequence(&ty, kept.cloned().collect()))
}

fn union(args: &Args) -> Result<Value, Failure> {
    let ty = common_set(args)?;
    let items = converted(args, &ty)?.iter().flat_map(Value::children).cloned().collect();
    gathered(&ty, items)
}

/// The arguments of `setproduct`, each as a list or set.
fn factors(args: &Args) -> Result<Vec<Value>, Failure> {
    if args.len() < 2 {
        return Err(Failure::new("at least two lists or sets are required"));
    }
    let as_collection = |(index, arg): (usize, &Value)| match arg.type_ref() {
        Type::Tuple(_) => convert(arg, Shape::ListOfAny.ty()).map_err(|error| Failure::conversion(index, &error)),
        _ => Ok(arg.clone()),
    };
    args.iter().enumerate().map(as_collection).collect()
}

fn product_type(factors: &[Value]) -> Type {
    let combination = Type::tuple(factors.iter().filter_map(|factor| factor.type_ref().element().cloned()));
    let is_set = factors.iter().any(|factor| matches!(factor.type_ref(), Type::Set(_)));
    if is_set { Type::set(combination) } else { Type::list(combination) }
}

fn product(args: &Args) -> Result<Value, Failure> {
    let factors = factors(args)?;
    let ty = product_type(&factors);
    if !factors.iter().all(Value::has_known_length) {
        return Ok(Value::unknown(ty));
    }
    let count = factors.iter().filter_map(Value::len).fold(1, usize::saturating_mul);
    limits::check_elements(count.saturating_mul(factors.len() + 1))?;
    let nth_combination = |mut number: usize| {
        let pick = |items: &[Value]| {
            let item = items[number % items.len()].clone();
            number /= items.len();
            item
        };
        let mut picked: Vec<Value> = factors.iter().rev().filter_map(Value::items).map(pick).collect();
        picked.reverse();
        Value::tuple(picked)
    };
    Ok(Value::sequence(&ty, (0..count).map(nth_combination).collect()))
}
