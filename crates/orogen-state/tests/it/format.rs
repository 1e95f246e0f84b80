//! The fixtures were written by OpenTofu 1.11.5 and Terraform 1.15.5.

use std::sync::Arc;

use orogen_addr::{DeposedKey, Dialect, InstanceKey};
use orogen_state::{
    CheckKind, CheckResults, CheckStatus, Error, Ledger, Memo, Mutation, Object, OutputState, RawJson, State, StateFile,
};
use orogen_value::{PathStep, Value};

use crate::simulated_disk::SimulatedDisk;
use crate::support::{addr, set};

const OPENTOFU: &str = include_str!("fixtures/opentofu.json");
const TERRAFORM: &str = include_str!("fixtures/terraform.json");
pub const MODULES: &str = include_str!("fixtures/opentofu-modules.json");

pub fn read(text: &str) -> StateFile {
    StateFile::read(text.into(), "fixture").unwrap()
}

fn write(file: &StateFile, dialect: Dialect) -> String {
    String::from_utf8(file.write(dialect).unwrap()).unwrap()
}

/// A fixture with the release that Orogen names in place of its writer's.
fn as_ours(fixture: &str) -> String {
    let [opentofu, terraform] = [Dialect::OpenTofu, Dialect::Terraform].map(|dialect| dialect.release().to_string());
    fixture.replacen("1.11.5", &opentofu, 1).replacen("1.15.5", &terraform, 1)
}

#[test]
fn the_peers_files_are_written_back_byte_for_byte() {
    for text in [OPENTOFU, MODULES, include_str!("fixtures/opentofu-deposed.json")] {
        assert_eq!(write(&read(text), Dialect::OpenTofu), as_ours(text));
        assert_eq!(write(&read(&write(&read(text), Dialect::Terraform)), Dialect::OpenTofu), as_ours(text));
    }
    assert_eq!(write(&read(TERRAFORM), Dialect::Terraform), as_ours(TERRAFORM));
}

#[test]
fn attributes_are_equal_whatever_their_layout() {
    let same = |left: &str, right: &str| RawJson::from(left) == RawJson::from(right);
    assert!(same("{\"a\": [1,\n  2]}", r#"{"a":[1,2]}"#));
    assert!(same(r#"["\\" , "<"]"#, r#"["\\","\u003c"]"#));
    assert!(!same(r#"["a b"]"#, r#"["ab"]"#));
    assert!(!same(r#"["\" b"]"#, r#"["\"b"]"#));
    assert!(!same(r#"["\\", " b"]"#, r#"["\\", "b"]"#));
}

#[test]
fn byte_order_marks_and_crlf_change_nothing() {
    let text = format!("\u{feff}{}", TERRAFORM.replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_eq!(write(&StateFile::read(bytes, "").unwrap(), Dialect::Terraform), as_ours(TERRAFORM));
    }
}

#[test]
fn every_cut_is_refused() {
    for length in 0..OPENTOFU.trim_end().len() {
        assert!(
            matches!(StateFile::read(OPENTOFU.as_bytes()[..length].to_vec(), ""), Err(Error::Invalid { .. })),
            "{length}"
        );
    }
}

#[test]
fn bad_files_are_explained() {
    let with_instances = |instances: &str| {
        format!(
            r#"{{"version":4,"resources":[{{"mode":"managed","type":"t","name":"n","provider":"provider.t","instances":[{instances}]}}]}}"#
        )
    };
    for (text, expected) in [
        (r#"{"version":3,"modules":[]}"#.to_owned(), "predates Terraform 0.12"),
        (r#"{"resources":7,"version":5}"#.to_owned(), "format version 5"),
        ("{}".to_owned(), "missing field `version`"),
        (include_str!("fixtures/opentofu-encrypted.json").to_owned(), "is encrypted"),
        (with_instances(r#"{"index_key":1},{"index_key":0},{"index_key":1}"#), "t.n[1] is listed twice"),
        (with_instances(r#"{"index_key":-1}"#), "index_key"),
        (with_instances(r#"{"deposed":"xyz"}"#), "eight hexadecimal digits"),
        (with_instances(r#"{"dependencies":["lonely"]}"#), "\"lonely\" is not a valid address"),
    ] {
        let message = StateFile::read(text.into(), "file").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn equal_dependency_lists_are_shared() {
    let mut state = State::default();
    for name in ["a", "b"] {
        let Mutation::Set { addr, deposed, provider, provider_key, mut object } = set(name, name) else {
            unreachable!()
        };
        Arc::make_mut(&mut object).dependencies = ["x.y".parse().unwrap()].into();
        state.apply(Mutation::Set { addr, deposed, provider, provider_key, object });
    }
    let state = read(&write(&StateFile::new(state), Dialect::OpenTofu)).state;
    let [a, b] = ["a", "b"].map(|name| &state.object(&addr(name), None).unwrap().dependencies);
    assert!(Arc::ptr_eq(a, b) && a.len() == 1);
}

fn random_mutation(dice: &mut fastrand::Rng) -> Mutation {
    let mut pick = |choices: &[&'static str]| choices[dice.usize(..choices.len())];
    let module = pick(&["", "module.m[2].", "module.m[10].", r#"module.m["<\"$${é\n"].module.n."#]);
    let addr: orogen_addr::ResourceInstance =
        format!("{module}{}{}", pick(&["t.a", "data.t.a"]), pick(&["", "[1]", r#"["1"]"#])).parse().unwrap();
    let provider =
        pick(&[r#"provider["example.com/a/b"].x"#, r#"module.m.provider["example.com/a/c"].y"#]).parse().unwrap();
    let (key, name) = (DeposedKey(dice.u32(..2)), format!("o{}", dice.u8(..2)).into());
    let deposed = dice.bool().then_some(key);
    match dice.u8(..16) {
        0..3 => Mutation::Remove { addr, deposed },
        3 => Mutation::Depose { addr, key },
        4 => Mutation::Restore { addr, key },
        5 => Mutation::Declare { resource: addr.resource, provider },
        6 => Mutation::PruneEmpty,
        7 => {
            let output = OutputState {
                value: Value::int(dice.i64(..)).conceal(&vec![Vec::new(); dice.usize(..2)]),
                sensitive: dice.bool(),
                deprecated: dice.bool().then(|| "old".into()),
            };
            Mutation::SetOutput { name, output: dice.bool().then_some(output) }
        }
        8 => Mutation::SetChecks(vec![CheckResults {
            kind: CheckKind::Output,
            config_addr: name.to_string(),
            status: CheckStatus::Pass,
            objects: Vec::new(),
        }]),
        _ => {
            let object = Object {
                attributes: format!("{{ \"n\": {},\n\"s\": \"a <b> \\\\\" }}", dice.u8(..)).into(),
                flat_attributes: None,
                schema_version: dice.u64(..3),
                tainted: dice.bool(),
                private: vec![0xff; dice.usize(..3)],
                sensitive_paths: vec![
                    vec![PathStep::Attr("a".into()), PathStep::Index(1), PathStep::Key("k".into())];
                    dice.usize(..2)
                ],
                identity: dice.bool().then(|| (1, r#"{"arn":"x"}"#.into())),
                dependencies: vec![addr.config(); dice.usize(..2)].into(),
                create_before_destroy: dice.bool(),
                skip_destroy: dice.bool(),
                memo: Memo {
                    moving: None,
                    destroy_provisioners: dice.bool(),
                    concealed_paths: vec![vec![PathStep::Attr("s".into())]; dice.usize(..2)],
                    prevent_destroy: dice.bool(),
                },
            };
            let provider_key = if dice.bool() { InstanceKey::Str("eu".into()) } else { InstanceKey::None };
            Mutation::Set { addr, deposed, provider, provider_key, object: Arc::new(object) }
        }
    }
}

#[test]
fn any_state_survives_the_file_the_journal_and_a_difference() {
    let mut previous = State::default();
    for seed in 0..150 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let disk = SimulatedDisk::default();
        let mut session = disk.session();
        session.record(None, (0..30).map(|_| random_mutation(&mut dice)).collect()).unwrap();
        session.flush().unwrap();
        let file = session.to_file();

        assert_eq!(StateFile { folded: Default::default(), ..disk.session().to_file() }, file, "seed {seed}");
        for dialect in [Dialect::OpenTofu, Dialect::Terraform] {
            assert_eq!(read(&write(&file, dialect)), file, "seed {seed}");
        }
        previous.changes_to(&file.state).into_iter().for_each(|mutation| previous.apply(mutation));
        assert_eq!(previous, file.state, "seed {seed}");
    }
}
