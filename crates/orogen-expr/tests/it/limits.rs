//! Results past a limit are refused, even inside `try`.

use crate::fixture::Fixture;

fn refusal(source: String) -> String {
    let evaluate = move || Fixture::new().evaluate(&format!("try({source}, 0)")).unwrap_err();
    let errors = std::thread::Builder::new().stack_size(256 << 20).spawn(evaluate).unwrap().join().unwrap();
    assert_eq!(errors.len(), 1, "{errors}");
    errors[0].summary.clone()
}

/// Applies a step to `x` many times over.
fn repeated(start: &str, step: &str, times: usize) -> String {
    (0..times).fold(start.to_owned(), |inner, _| format!("[for x in [{inner}] : {step}][0]"))
}

#[test]
fn collections() {
    assert_eq!(refusal(repeated("1", "[x, x]", 60)), "Collection too large");
    assert_eq!(refusal("setproduct(range(1000), range(1000), range(1000))".into()), "Collection too large");
}

#[test]
fn nesting() {
    assert_eq!(refusal(repeated("1", "[[[[[[[[[[x]]]]]]]]]]", 60)), "Value nested too deeply");
}

#[test]
fn templates() {
    let source = r#"[for t in ["$${templatestring(t, { t = t })}$${templatestring(t, { t = t })}"] : templatestring(t, { t = t })]"#;
    assert_eq!(refusal(source.into()), "Template recursion too deep");
}
