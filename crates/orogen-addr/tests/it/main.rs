#![allow(clippy::unwrap_used)]

use orogen_addr::{
    Dialect, InstanceKey, ProviderConfig, ProviderSource, Reference, ResourceInstance, Target, Version,
    VersionConstraints,
};
use orogen_syntax::{SourceFile, parse_traversal};

#[test]
fn instances_print_as_they_parse_and_sort_as_in_the_peers() {
    let sorted = [
        "data.z.z",
        "a.b",
        "a.b[2]",
        "a.b[10]",
        r#"a.b["10"]"#,
        r#"a.b["9\n\"$${x}\u0001é"]"#,
        "module.m[1].a.b",
        "module.z.a.b",
        "module.m[0].module.n.a.b",
    ];
    let parsed = sorted.map(|text| text.parse::<ResourceInstance>().unwrap());
    assert!(parsed.is_sorted());
    assert_eq!(parsed.map(|addr| addr.to_string()), sorted);
}

#[test]
fn malformed_addresses_are_refused() {
    for text in
        ["", "a", "module", "module.m", "data.a", "a.b.c", "a.b[1.5]", "a.b[x]", "a.b[0][1]", "a b", "module[0].a.b"]
    {
        assert!(text.parse::<ResourceInstance>().is_err(), "{text}");
    }
}

#[test]
fn only_the_last_step_of_a_module_target_matches_any_key() {
    for (target, instance, expected) in [
        ("module.m", "module.m[0].module.n.a.b", true),
        ("module.m[1]", "module.m[0].a.b", false),
        ("module.m.module.n", "module.m[0].module.n.a.b", false),
        ("module.m.a.b", "module.m[0].a.b", false),
        ("a.b", "a.b[3]", true),
        ("a.b[2]", "a.b[3]", false),
    ] {
        let (parsed, instance): (Target, ResourceInstance) = (target.parse().unwrap(), instance.parse().unwrap());
        assert_eq!(parsed.contains_instance(&instance), expected, "{target}");
        assert!(parsed.may_touch(&instance.config()), "{target}");
    }
}

#[test]
fn provider_sources_are_completed_and_folded() {
    let parse = |text| ProviderSource::parse(text, Dialect::OpenTofu).map(|source| source.to_string());
    assert_eq!(parse("AWS").unwrap(), "registry.opentofu.org/hashicorp/aws");
    assert_eq!(parse("Example.com:443/Acme/x").unwrap(), "example.com/acme/x");
    for text in ["", "a/b/c/d", "a/b_c", "a/terraform-provider-c", "../a/b", "h:port/a/b"] {
        assert!(parse(text).is_err(), "{text}");
    }
    let text = r#"module.m.provider["example.com/a/b"].east"#;
    let (config, key) = ProviderConfig::parse_with_key(&format!("{text}[\"k\"]")).unwrap();
    assert_eq!((config.to_string().as_str(), key), (text, InstanceKey::Str("k".into())));
}

#[test]
fn a_reference_takes_the_steps_that_name_its_subject() {
    let parse = |text| Reference::parse(&parse_traversal(&SourceFile::new("", text)).unwrap());
    for (text, subject, consumed) in [
        ("var.a.b", "var.a", 1),
        ("self.id", "self", 0),
        ("t.n[0].id", "t.n[0]", 2),
        ("data.t.n.id", "data.t.n", 2),
        ("resource.var.n", "var.n", 2),
        (r#"module.m["k"].out.x"#, r#"module.m["k"].out"#, 3),
        ("tofu.workspace", "terraform.workspace", 1),
    ] {
        let reference = parse(text).unwrap();
        assert_eq!((reference.subject.to_string().as_str(), reference.consumed), (subject, consumed));
    }
    for text in ["var", "t", "data.t", "module", "local[\"a\"]", "template.x"] {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn versions_sort_by_precedence() {
    let sorted = ["0.9.0", "1.0.0-alpha", "1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0-alpha.x", "1.0.0", "1.10.0"];
    assert!(sorted.map(|text| text.parse::<Version>().unwrap()).is_sorted_by(|left, right| left < right));
}

#[test]
fn constraints_follow_the_peers() {
    let parse = |text: &str| text.parse::<VersionConstraints>();
    for (constraints, version, provider, module) in [
        ("~> 1.2", "1.9.0", true, true),
        ("~> 1.2", "2.0.0", false, false),
        ("~> 1.2.3", "1.3.0", false, false),
        ("~> 1", "2.0.0", false, true),
        (">= 1, != 1.5", "1.5.0", false, false),
        (">= 1.0.0-beta", "1.1.0-beta", false, false),
        ("1.1.0-beta", "1.1.0-beta", true, true),
        ("", "1.1.0-beta", false, false),
    ] {
        let (parsed, version) = (parse(constraints).unwrap(), version.parse().unwrap());
        assert_eq!((parsed.allows(&version), parsed.allows_module(&version)), (provider, module), "{constraints}");
    }
    assert_eq!(parse("<2,~>1.2, >=1.2,=1.3,>= 1.2.0").unwrap().to_string(), ">= 1.2.0, ~> 1.2, 1.3.0, < 2.0.0");
    for text in ["latest", ">=", "=> 1", "1,", "1 2", "1.2.3.4"] {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_lock_file_keeps_the_build_in_a_constraint() {
    let text = ">= 1.0.0+a, ~> 1.1+b, ~> 1.2-rc1+c";
    assert_eq!(text.parse::<VersionConstraints>().unwrap().to_string(), text);
}

#[test]
fn a_modules_version_may_have_more_numbers() {
    for (constraints, version, is_allowed) in [
        ("1.2.3", "1.2.3.0", true),
        ("1.2.3", "1.2.3.4", false),
        ("1.2.3.0", "1.2.3", true),
        ("> 1.2.3.4", "1.2.3.10", true),
        ("~> 1.2.3", "1.2.4.1", true),
        ("~> 1.2.3.0", "1.2.3.10", true),
        ("~> 1.2.3.0", "1.2.4.1", false),
        ("1.3.0-rc1", "1.3rc1", true),
    ] {
        let (parsed, version) = (VersionConstraints::of_module(constraints), Version::of_module(version));
        assert_eq!(parsed.unwrap().allows_module(&version.unwrap()), is_allowed, "{constraints}");
    }
    assert_eq!(Version::of_module("v1.2.03.0.5-a+b").unwrap().to_string(), "1.2.3.0.5-a+b");
    for text in ["1.2.3.4", "1.3rc1"] {
        assert!(text.parse::<Version>().is_err(), "{text}");
    }
    for text in ["", "rc1", "1.", "1.2.x", "1-", "1+", "1 2"] {
        assert!(Version::of_module(text).is_err(), "{text}");
    }
}
