//! What the corpus cannot hold of the text functions: random results, keys, limits and wording.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeySize, Pkcs1PublicEncryptingKey, PrivateDecryptingKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_syntax::quote;
use orogen_value::Value;

use crate::fixture::Fixture;

fn at_apply() -> Fixture {
    let mut fixture = Fixture::new();
    fixture.environment.pure = false;
    fixture
}

fn text(fixture: &Fixture, source: &str) -> String {
    fixture.evaluate(source).unwrap().as_str().unwrap().to_owned()
}

/// Seeded strings made of the given fragments.
fn mixtures(fragments: &'static [&str], count: usize) -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| (0..random.usize(..12)).map(|_| fragments[random.usize(..fragments.len())]).collect())
}

#[test]
fn impure_functions_give_values_at_apply() {
    let fixture = at_apply();
    let hash = text(&fixture, r#"bcrypt("secret", 4)"#);
    assert!(hash.starts_with("$2a$04$") && bcrypt::verify("secret", &hash).unwrap());
    assert_ne!(text(&fixture, "uuid()"), text(&fixture, "uuid()"));
    let now = text(&fixture, "timestamp()");
    assert_eq!(text(&fixture, &format!(r#"timeadd("{now}", "0")"#)), now);
}

#[test]
fn rsadecrypt_reads_what_the_public_key_encrypted() {
    let key = PrivateDecryptingKey::generate(KeySize::Rsa2048).unwrap();
    let mut buffer = [0; 256];
    let encrypted = Pkcs1PublicEncryptingKey::new(key.public_key()).unwrap().encrypt(b"plain", &mut buffer).unwrap();
    let (label, der) = ("PRIVATE KEY", BASE64_STANDARD.encode(key.as_der().unwrap().as_ref()));
    let pem = quote(&format!("-----BEGIN {label}-----\n{der}\n-----END {label}-----\n"));
    let fixture = Fixture::new();
    assert_eq!(text(&fixture, &format!(r#"rsadecrypt("{}", {pem})"#, BASE64_STANDARD.encode(encrypted))), "plain");
    assert!(fixture.evaluate(&format!(r#"rsadecrypt("aGk=", {pem})"#)).is_err());
    assert!(fixture.evaluate(r#"rsadecrypt("aGk=", "no key")"#).is_err());
}

#[test]
fn encodings_read_back_what_they_wrote() {
    let fixture = Fixture::new();
    let long = "a run of words that is long enough to reach the margin at which strings fold";
    const FRAGMENTS: &[&str] =
        &["a", " ", "  ", "\n", "\r", "\t", "\"", "\\", "é", "😀", "%", "+", "#", ": ", "\u{85}"];
    for mixture in mixtures(FRAGMENTS, 200) {
        let source = quote(&format!("{mixture}{long}{mixture}"));
        let round_trips = [
            format!("base64gunzip(base64gzip({source}))"),
            format!("urldecode(urlencode({source}))"),
            format!("jsondecode(jsonencode({source}))"),
            format!("yamldecode(yamlencode({{ a = [{source}] }})).a[0]"),
        ];
        for round_trip in round_trips {
            assert_eq!(
                fixture.evaluate(&format!("{round_trip} == {source}")).unwrap(),
                Value::bool(true),
                "{round_trip}"
            );
        }
    }
}

#[test]
fn malformed_arguments_are_errors_that_try_can_catch() {
    const FRAGMENTS: &[&str] = &[
        "a", "é", "1", "0", " ", "\n", "%", "[", "]", "{", "}", "(", ")", "?", "*", "\\", "x", "p", "-", ":", ",", ".",
        "'", "\"", "|", ">", "&", "$", "/", "h", "#",
    ];
    let calls = [
        "regexall(@, @)",
        "replace(@, format(\"/%s/\", @), @)",
        "format(@, 1, 2)",
        "csvdecode(@)",
        "formatdate(@, plantimestamp())",
        "timeadd(plantimestamp(), @)",
        "cidrhost(@, 1)",
        "urldecode(@)",
    ];
    let fixture = Fixture::new();
    for mixture in mixtures(FRAGMENTS, 400) {
        let source =
            format!("[{}]", calls.map(|call| format!("can({call})")).join(", ")).replace('@', &quote(&mixture));
        assert!(fixture.evaluate(&source).unwrap().is_wholly_known(), "{source}");
    }
}

#[test]
fn any_yaml_gives_a_value_or_an_error() {
    const FRAGMENTS: &[&str] = &[
        "a", "é", " ", "\n", "\r", "\t", "[", "]", "{", "}", ",", ": ", "- ", "? ", "!", "!!str", "!<", "%", "&a",
        "*a", "|", ">", "+", "2", "'", "\"", "\\", "x", "#", "---", "...", "%TAG ", "\u{feff}", "\u{2028}",
    ];
    let fixture = Fixture::new();
    for mixture in mixtures(FRAGMENTS, 2000) {
        assert!(fixture.evaluate(&format!("can(yamldecode({}))", quote(&mixture))).is_ok(), "{mixture:?}");
    }
    assert!(fixture.evaluate(r#"yamldecode("[!!str, a]")"#).is_err());
    assert_eq!(text(&fixture, r#"yamldecode("[a!,b]")[0]"#), "a!");
}

#[test]
fn results_that_would_be_huge_are_refused() {
    let doubling: String = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        (r#"indent(1e15, "a\nb")"#.to_owned(), "String too long"),
        (r#"replace(format("%99999d", 1), " ", format("%99999d", 1))"#.to_owned(), "String too long"),
        (format!("yamldecode({})", quote(&format!("- &a0 1\n{doubling}"))), "Collection too large"),
    ];
    for (source, summary) in cases {
        assert_eq!(Fixture::new().evaluate(&source).unwrap_err()[0].summary, summary, "{source}");
    }
}

#[test]
fn errors_do_not_quote_sensitive_arguments() {
    let calls = [
        "base64decode(@)",
        "cidrhost(@, 1)",
        "csvdecode(\"${@},${@}\")",
        "file(@)",
        "filemd5(@)",
        "format(\"%d\", @)",
        "formatdate(@, plantimestamp())",
        "jsondecode(@)",
        "regex(\"(${@}\", \"\")",
        "timeadd(@, @)",
        "yamldecode(\"*${@}\")",
    ];
    for call in calls {
        let errors = Fixture::new().evaluate(&call.replace('@', "var.secret.string")).unwrap_err();
        assert!(!format!("{errors:?}").contains("hunter"), "{errors}");
    }
}
