//! What errors say, where they point, and what they keep to themselves.

use crate::fixture::Fixture;

/// Checks that there is exactly one error, and its place, text and values.
#[track_caller]
fn check(source: &str, place: &str, text: &str, values: &[&str]) {
    let errors = Fixture::new().evaluate(source).unwrap_err();
    let [error] = &errors[..] else { panic!("expected one error, got:\n{errors}") };
    assert_eq!(error.span.as_ref().unwrap().text(), place);
    assert!(error.detail.contains(text), "{}", error.detail);
    assert_eq!(error.values.iter().map(|(name, is)| format!("{name} {is}")).collect::<Vec<_>>(), values);
}

#[test]
fn suggests_near_names() {
    check(
        "local.servers[0].nmae",
        ".nmae",
        r#"Did you mean "name"?"#,
        &["local.servers[0] is an object with 3 attributes"],
    );
    check("lenght([])", "lenght", r#"Did you mean "length"?"#, &[]);
    check(r#"lookup({ port = 1 }, "prot")"#, r#""prot""#, r#"Did you mean "port"?"#, &[]);
}

#[test]
fn reports_a_cause_once() {
    check(r#"[for x in ["a", "b", "c"] : x + 1]"#, "x", "a number is required", &[r#"x is "a""#]);
    check("length([abs({}.a + 1)]) > 0 ? 1 : 2", ".a", "no attribute", &[]);
    check("[{}, {}][*].a", ".a", "no attribute", &[]);
}

#[test]
fn points_at_the_argument() {
    check("slice([1], 0, 2)", "2", r#"Invalid value for "end_index""#, &[]);
    check("abs(1, 2)", "2", "takes 1 argument, but gets 2", &[]);
    check("pow(1)", ")", r#""power" is missing"#, &[]);
}

#[test]
fn explains_inconsistent_results() {
    check(
        "true ? { a = [1] } : { a = [{}] }",
        "{ a = [1] } : { a = [{}] }",
        "At .a[0], the true result is a number",
        &[],
    );
}

#[test]
fn blames_the_variables_for_a_name_that_the_template_lacks() {
    let call = r#"templatefile("templates/greeting.tftpl", { nmae = 1 })"#;
    check(call, "{ nmae = 1 }", r#"templates/greeting.tftpl:1: The template refers to "name""#, &[]);
}

#[test]
fn never_shows_a_marked_value() {
    for source in [
        "var.secret.string + 1",
        "var.ephemeral + 1",
        "{ a = 1 }[var.secret.string]",
        "{ (var.secret.string) = 1 }.hunter3",
        "lookup({}, var.secret.string)",
        "tonumber(var.secret.string)",
        "file(var.secret.string)",
        "templatefile(var.secret.string, {})",
        "[for x in sensitive([\"hunter${2}\"]) : x + 1]",
        "[for x in sensitive([\"hunter${2}\"]) : {}[x]]",
        "[for x in sensitive([\"hunter${2}\"]) : lookup({}, x)]",
        "[for x in sensitive([{ \"hunter${2}\" = \"x\" }]) : convert(x, map(number))]",
        "[for x in sensitive([{ \"hunter${2}\" = \"x\" }]) : transpose(x)]",
        "{ for x in [1, 2] : var.secret.string => x }",
        "true ? { (var.secret.string) = [], a = 1 } : {}",
        "try({}[var.secret.string], -var.secret.string)",
        r#"templatestring("$${a + 1}", { a = var.secret.string })"#,
        r#"templatestring("$${${var.secret.string}}", {})"#,
        r#"templatestring("${var.secret.string} $${", {})"#,
        "provider::terraform::decode_tfvars(var.secret.string)",
    ] {
        for error in Fixture::new().evaluate(source).unwrap_err() {
            let lines = error.span.iter().chain(error.related.iter().map(|(span, _)| span)).map(|span| &span.file.text);
            let shown = format!("{} {:?} {:?}", error.detail, error.values, lines.collect::<Vec<_>>());
            assert!(!shown.contains("hunter2") && !shown.contains("fleeting"), "{source}: {shown}");
        }
    }
}
