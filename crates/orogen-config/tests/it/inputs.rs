use orogen_config::inputs::{Flag, Inputs};
use orogen_host::Env;
use orogen_syntax::Diagnostics;

use crate::{config, files, summaries, to_json};

/// The given values as `NAME=JSON`. An argument with no equals sign is a variable file.
fn resolve(text: &str, environment: &[(&str, &str)], arguments: &[&str]) -> (String, Diagnostics) {
    let flag =
        |text: &&str| if text.contains('=') { Flag::Var(text.to_string()) } else { Flag::VarFile(text.to_string()) };
    let env = Env::new(crate::env().dir(), environment.iter().copied());
    let (inputs, mut diagnostics) =
        Inputs::collect(".", &files(text), &env, &Vec::from_iter(arguments.iter().map(flag)));
    let values = diagnostics.absorb(inputs.resolve(config(text).root()));
    (
        Vec::from_iter(values.iter().map(|(name, input)| format!("{name}={}", to_json(&input.value)))).join(" "),
        diagnostics,
    )
}

#[test]
fn later_sources_win() {
    let declarations = ["a", "b", "c", "d", "e", "f"].map(|name| format!("variable {name:?} {{}}\n")).concat();
    let text = declarations
        + "-- terraform.tfvars --\nb = 2\nc = 2\n-- terraform.tfvars.json --\n{\"c\": 3, \"d\": 3}\n\
           -- a.auto.tfvars --\nd = 4\ne = 4\n-- named --\ne = 5\nf = 5";
    let environment = [("TF_VAR_a", "1"), ("TF_VAR_b", "1"), ("TF_VAR_undeclared", "1")];
    let (values, diagnostics) = resolve(&text, &environment, &["e=0", "named", "f=6"]);
    assert_eq!(values, r#"a="1" b=2 c=3 d=4 e=5 f="6""#);
    assert!(diagnostics.is_empty(), "{diagnostics}");
}

#[test]
fn text_is_an_expression_only_for_types_that_are_not_primitive() {
    let text = "variable \"a\" {}\nvariable \"b\" { type = any }";
    assert_eq!(resolve(text, &[], &["a=[1]", "b=[1]"]).0, r#"a="[1]" b=[1]"#);
    assert_eq!(summaries(&resolve(text, &[], &["b=bare"]).1), ["1 Invalid value for input variable"]);
}

#[test]
fn an_undeclared_name_fails_a_flag_and_warns_in_a_file() {
    let text = "variable \"size\" {}\n-- extra --\nother = 1";
    let diagnostics = resolve(text, &[], &["extra", "sise=1"]).1;
    assert_eq!(Vec::from_iter(diagnostics.iter().map(|each| each.is_error())), [false, true]);
    assert!(diagnostics[1].detail.contains("\"size\""));
}

#[test]
fn errors_show_no_secret() {
    let declaration = "variable \"keys\" {\ntype = map(number)\nsensitive = true\n}\n";
    let cases = [
        ("-- f --\nkeys = \"s3cret", "f"),
        ("-- f --\nkeys = s3cret", "f"),
        ("-- f --\nkeys = { s3cret = \"s3cret\" }", "f"),
        ("-- f.json --\n{\"keys\": s3cret}", "f.json"),
        ("", "keys=s3cret"),
    ];
    for (file, argument) in cases {
        let diagnostics = resolve(&format!("{declaration}{file}"), &[], &[argument]).1;
        assert!(diagnostics.has_errors(), "{file}");
        for each in &diagnostics {
            let shown = each.span.iter().filter(|_| !each.hide_source).chain(each.related.iter().map(|(span, _)| span));
            let source: String = shown.filter_map(|span| span.file.line(span.line())).collect();
            let all = format!("{} {} {:?} {source}", each.summary, each.detail, each.values);
            assert!(!all.contains("s3cret"), "{all}");
        }
    }
}
