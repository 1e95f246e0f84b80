use orogen_syntax::{MAX_CHAIN, MAX_NESTING};

use crate::{json, native};

/// Parses, walks and drops a file on a stack a quarter the size of the program's, and gives its first error.
fn first_error(parse: fn(&str) -> (orogen_syntax::Body, orogen_syntax::Diagnostics), source: String) -> Option<String> {
    let work = move || {
        let (body, diagnostics) = parse(&source);
        body.just_attributes().0.iter().for_each(|attribute| drop(attribute.expr.traversals()));
        diagnostics.first().map(|error| error.summary.clone())
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap()
}

#[test]
fn nesting_is_limited() {
    let forms = [
        ("x = ", "[", "1", "]", ""),
        ("x = ", "(", "1", ")", ""),
        ("x = ", "f(", "1", ")", ""),
        ("x = ", "{a=", "1", "}", ""),
        ("x = ", "\"${", "1", "}\"", ""),
        ("x = ", "!", "a", "", ""),
        ("x = ", "a ? ", "1", " : 2", ""),
        ("x = a", "[*]", "", "", ""),
        ("x = \"", "%{if a}", "", "%{endif}", "\""),
        ("", "a {\n", "", "}\n", ""),
    ];
    for (before, open, inner, close, after) in forms {
        let nest = |depth| format!("{before}{}{inner}{}{after}", open.repeat(depth), close.repeat(depth));
        assert_eq!(first_error(native, nest(MAX_NESTING)), None, "{open}");
        assert_eq!(first_error(native, nest(20 * MAX_NESTING)).unwrap(), "Nesting too deep", "{open}");
    }
    assert_eq!(first_error(json, "[".repeat(20 * MAX_NESTING)).unwrap(), "Nesting too deep");
}

#[test]
fn chains_are_limited() {
    for link in [" + a", "[a]", " ? a : a"] {
        let chain = |length| format!("x = a{}", link.repeat(length));
        assert_eq!(first_error(native, chain(MAX_CHAIN)), None, "{link}");
        assert_eq!(first_error(native, chain(MAX_CHAIN + 1)).unwrap(), "Expression too long", "{link}");
    }
}

#[test]
fn chains_inside_chains_add_up() {
    let half = " + a".repeat(MAX_CHAIN / 2);
    assert_eq!(first_error(native, format!("x = (a{half}){half}")).unwrap(), "Expression too long");
}
