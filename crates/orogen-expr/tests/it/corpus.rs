//! Expressions with the answers that OpenTofu gave. `corpus/README.md` describes the files.

use std::collections::BTreeMap;

use orogen_value::{Kind, Marks, Path, PathStep, Value, json};
use serde_json::value::RawValue;

use crate::fixture::{Fixture, tests_dir};

macro_rules! corpus {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_file(&stringify!($name).replace('_', "-"));
        }
    )*};
}

corpus! {
    collection_edges collections conditionals constraints conversions encoding files for_and_splat format hashes
    marks_and_unknowns nested_types networks numbers numeric operators precision sensitivity strings structures templates time
    try_and_can unicode unification unknowns
    encoding_edges file_edges gzip network_edges string_edges time_edges
}

/// The answers were recorded on Linux, and these depend on how a system writes paths.
const UNIX_ANSWERS: [&str; 6] =
    ["abspath(\"/", "abspath(sensitive(", "basename(\"a\\", "dirname(", "pathexpand(\"~", "hello.txt/a"];

#[cfg(windows)]
#[test]
fn paths_on_windows() {
    for (source, answer) in [
        (r#"abspath("C:\\a\\.\\b/../c")"#, "C:/a/c"),
        (r#"basename("a\\b")"#, "b"),
        (r#"dirname("a/b/c.txt")"#, r"a\b"),
        (r#"dirname("C:/a")"#, r"C:\"),
    ] {
        assert_eq!(Fixture::new().evaluate(source).unwrap().as_str(), Some(answer), "{source}");
    }
}

fn check_file(name: &str) {
    let text = std::fs::read_to_string(tests_dir().join(format!("corpus/{name}.jsonl"))).unwrap();
    let fixture = Fixture::new();
    let failures: Vec<String> = text.lines().filter_map(|line| check_line(&fixture, line).err()).collect();
    assert!(failures.is_empty(), "{} of {} differ:\n{}", failures.len(), text.lines().count(), failures.join("\n"));
}

fn check_line(fixture: &Fixture, line: &str) -> Result<(), String> {
    let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(line).unwrap();
    let source: String = serde_json::from_str(fields["expr"].get()).unwrap();
    if cfg!(windows) && UNIX_ANSWERS.iter().any(|call| source.contains(call)) {
        return Ok(());
    }
    let field = |name| fields.get(name).map_or("[]", |raw| raw.get());
    let expected = if fields.contains_key("error") {
        "an error".to_owned()
    } else {
        answer(["type", "value", "unknown", "sensitive"].map(field))
    };
    match fixture.evaluate(&source).map(|value| answer_for(&value)) {
        Ok(actual) if actual == expected => Ok(()),
        Err(_) if fields.contains_key("error") => Ok(()),
        actual => {
            Err(format!("{source}\n  want {expected}\n  got  {}", actual.unwrap_or_else(|errors| errors.to_string())))
        }
    }
}

/// The four JSON texts in one form that can be compared.
fn answer(texts: [&str; 4]) -> String {
    let [ty, value, unknown, sensitive] = texts.map(|text| plain(&json::decode_implied(text).unwrap()));
    format!("{value} of {ty}, unknown at {unknown}, sensitive at {sensitive}")
}

fn answer_for(value: &Value) -> String {
    let mut unknown = Vec::new();
    value.walk(|path, part| {
        unknown.extend((!part.is_known()).then(|| path.to_vec()));
        true
    });
    let mut sensitive = value.paths_marked(Marks::SENSITIVE);
    sensitive.dedup_by(|inner, outer| inner.starts_with(outer));
    let ty = serde_json::to_string(value.type_ref()).unwrap();
    answer([&ty, &plain(&as_planned(value)), &paths(&unknown), &paths(&sensitive)])
}

/// A plan leaves unknowns out of maps and objects, and the recorder drops the sign of zero.
fn as_planned(value: &Value) -> Value {
    match (value.kind(), value.items(), value.fields()) {
        (Kind::Number(number), ..) if number.sign().is_eq() => Value::int(0),
        (_, Some(items), _) => Value::tuple(items.iter().map(as_planned).collect()),
        (.., Some(fields)) => Value::object(
            fields
                .iter()
                .filter(|(_, element)| element.is_known())
                .map(|(key, element)| (key.clone(), as_planned(element))),
        ),
        _ => value.clone(),
    }
}

fn paths(paths: &[Path]) -> String {
    let step = |step: &PathStep| match step {
        PathStep::Attr(key) | PathStep::Key(key) => Value::string(key),
        PathStep::Index(index) => Value::number((*index).into()),
    };
    plain(&Value::tuple(paths.iter().map(|path| Value::tuple(path.iter().map(step).collect())).collect()))
}

fn plain(value: &Value) -> String {
    let mut out = Vec::new();
    json::write_plain(&mut out, value);
    String::from_utf8(out).unwrap()
}
