//! Writes a link as an expression.

use super::model::{Block, Kind, Link, Model, Repeat};

/// A map is indexed and an object has attributes: OpenTofu does not follow the other spellings, and Orogen does.
const READ_PATHS: [&str; 6] = [".id", ".id", ".input.text", ".output.text", ".output.tags", ".input.items[0]"];
const TRIGGER_PATHS: [&str; 8] =
    ["", ".id", ".input", ".input.text", ".input.tags[\"a\"]", ".input.tags", ".input.items[1]", ".output.text"];

/// The value that `link` gives to `from`. `subject` stands for the whole of `target`.
pub fn value(model: &Model, from: &Block, link: &Link, target: &Block, subject: &str) -> String {
    let path = match target.kind {
        Kind::Resource if target.is_imported => ".id".to_owned(),
        Kind::Resource => pick(&READ_PATHS, link.attribute).to_string(),
        Kind::File => pick(&[".id", ".filename"], link.attribute).to_string(),
        Kind::Data => pick(&[".outputs.text", ".outputs.outside"], link.attribute).to_string(),
        Kind::Call => {
            let outputs = model.blocks_in(Some(target.id)).filter(|block| block.kind == Kind::Output);
            let paths: Vec<_> = outputs.map(|output| format!(".{}", output.name)).chain([String::new()]).collect();
            pick(&paths, link.attribute).clone()
        }
        Kind::Local | Kind::Output => String::new(),
    };
    let every = format!("[for item in {subject} : item{path}]");
    let (every, second) = match model.repeat(target) {
        Repeat::Count(_) => (format!("{subject}[*]{path}"), "[1]"),
        Repeat::Keys(_) => (every, "[\"b\"]"),
        Repeat::Single | Repeat::Like(_) => return format!("{subject}{path}"),
    };
    match (link.instances % 6, one_key(model, from, target)) {
        (0 | 1, Some(key)) => format!("{subject}{key}{path}"),
        (2, _) => format!("try({subject}{second}{path}, \"none\")"),
        (3, _) => format!("length({subject})"),
        _ => every,
    }
}

/// An entry of `replace_triggered_by`, if `target` can be one.
pub fn trigger(model: &Model, from: &Block, link: &Link, target: &Block) -> Option<String> {
    if target.kind != Kind::Resource {
        return None;
    }
    let key = one_key(model, from, target)?;
    if link.instances.is_multiple_of(3) {
        return Some(target.address());
    }
    let path = if target.is_imported { ".id" } else { pick(&TRIGGER_PATHS, link.attribute) };
    Some(format!("{}{key}{path}", target.address()))
}

/// The key of the instance that `from` is paired with, or else of the last one.
fn one_key(model: &Model, from: &Block, target: &Block) -> Option<String> {
    let last = model.keys(target).pop()?;
    Some(match model.repeat(target) {
        Repeat::Count(_) if from.repeat == Repeat::Like(target.id) => "[count.index]".into(),
        Repeat::Keys(_) if from.repeat == Repeat::Like(target.id) => "[each.key]".into(),
        _ => last,
    })
}

fn pick<T>(choices: &[T], number: usize) -> &T {
    &choices[number % choices.len()]
}
