//! Functions on numbers.

use std::cmp::Ordering;

use orogen_value::{Number, Type, Value, convert};

use super::{Args, Failure, Function, Kinds, Param, Shape, float_math};

/// The peers' limit, on which configurations rely to catch a wrong step.
const MAX_RANGE_LENGTH: usize = 1024;

const NUM: Param = Param::number("num");

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("abs", &[NUM], Shape::Number, |args| Ok(Value::number(args.number(0).abs())))
        .describe("Returns a number without its sign."),
    Function::new("ceil", &[NUM], Shape::Number, |args| Ok(Value::number(args.number(0).ceil())))
        .describe("Rounds a number up to a whole number."),
    Function::new("floor", &[NUM], Shape::Number, |args| Ok(Value::number(args.number(0).floor())))
        .describe("Rounds a number down to a whole number."),
    Function::new("log", &[NUM, Param::number("base")], Shape::Number, |args| in_floats(args, float_math::log))
        .describe("Returns the logarithm of a number in a base."),
    Function::new("max", &[], Shape::Number, |args| extreme(args, Ordering::Greater))
        .variadic(Param::number("numbers"))
        .describe("Returns the greatest of the numbers."),
    Function::new("min", &[], Shape::Number, |args| extreme(args, Ordering::Less))
        .variadic(Param::number("numbers"))
        .describe("Returns the least of the numbers."),
    Function::new(
        "parseint",
        &[Param::of_kinds("number", Kinds::String), Param::number("base")],
        Shape::Any,
        parse_int,
    )
    .typed_by(|_| Ok(Type::Number))
    .describe("Reads a whole number that is written in a base from 2 to 62."),
    Function::new("pow", &[NUM, Param::number("power")], Shape::Number, |args| in_floats(args, float_math::pow))
        .describe("Raises a number to a power."),
    Function::new("range", &[], Shape::ListOfNumber, range)
        .variadic(Param::number("params"))
        .describe("Lists the numbers from a start up to a limit, by a step."),
    Function::new("signum", &[NUM], Shape::Number, |args| Ok(Value::int(args.number(0).sign() as i64)))
        .describe("Returns -1, 0 or 1 for a negative number, zero or a positive number."),
    Function::new("sum", &[Param::any("list")], Shape::Any, sum)
        .typed_by(|_| Ok(Type::Number))
        .describe("Adds up a list or set of numbers."),
];

fn in_floats(args: &Args, operation: fn(f64, f64) -> f64) -> Result<Value, Failure> {
    let float = |index| match args.number(index) {
        number if number.to_f64().is_infinite() && !number.is_infinite() => {
            Err(Failure::argument(index, "the number is too large for a 64-bit float"))
        }
        number => Ok(number.to_f64()),
    };
    let result = Number::from_f64(operation(float(0)?, float(1)?));
    result.map(Value::number).ok_or_else(|| Failure::new("the result is not a real number"))
}

fn extreme(args: &Args, direction: Ordering) -> Result<Value, Failure> {
    let numbers = args.iter().filter_map(Value::as_number);
    let best = numbers.reduce(|best, number| if number.compare(best) == direction { number } else { best });
    best.cloned().map(Value::number).ok_or_else(|| Failure::new("at least one number is required"))
}

fn parse_int(args: &Args) -> Result<Value, Failure> {
    let base = u8::try_from(args.int(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| Failure::argument(1, "the base must be from 2 to 62"))?;
    let digit = |byte: u8| match byte {
        b'0'..=b'9' => byte - b'0',
        b'a'..=b'z' => byte - b'a' + 10,
        b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
        _ => u8::MAX,
    };
    let text = args.str(0);
    let digits: Vec<u8> = text.strip_prefix(['+', '-']).unwrap_or(text).bytes().map(digit).collect();
    if digits.is_empty() || digits.iter().any(|digit| *digit >= base) {
        return Err(Failure::argument(0, "the string is not a whole number in the base given"));
    }
    Ok(Value::number(Number::from_digits(text.starts_with('-'), &digits, base)?))
}

fn range(args: &Args) -> Result<Value, Failure> {
    let (start, end) = match args.len() {
        1 => (Number::from(0), args.number(0)),
        2 | 3 => (args.number(0), args.number(1)),
        _ => return Err(Failure::new("one, two or three numbers are required")),
    };
    let step =
        if args.len() == 3 { args.number(2) } else { Number::from(if end.compare(&start).is_lt() { -1 } else { 1 }) };
    let direction = step.sign();
    if direction.is_eq() && start != end {
        return Err(Failure::argument(2, "the step must not be zero"));
    }
    if start != end && start.compare(&end) == direction {
        return Err(Failure::argument(1, "the step leads away from this limit"));
    }
    let (mut items, mut next) = (Vec::new(), start);
    while end.compare(&next) == direction && end != next {
        if items.len() == MAX_RANGE_LENGTH {
            return Err(Failure::new(format!("a range may have at most {MAX_RANGE_LENGTH} numbers")));
        }
        let following = next.checked_add(&step)?;
        items.push(Value::number(std::mem::replace(&mut next, following)));
    }
    Ok(Value::sequence(Shape::ListOfNumber.ty(), items))
}

fn sum(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    Kinds::Sequence.require(0, &args[0])?;
    let mut total: Option<Number> = None;
    for (index, item) in args.items(0).iter().enumerate() {
        let number = convert(item, &Type::Number).ok().and_then(|item| item.as_number().cloned());
        let number = number.ok_or_else(|| Failure::argument(0, format!("element {index} is not a number")))?;
        total = Some(total.map_or(Ok(number.clone()), |total| total.checked_add(&number))?);
    }
    total.map(Value::number).ok_or_else(|| Failure::argument(0, "there must be at least one number to add up"))
}
