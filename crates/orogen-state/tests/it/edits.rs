//! Selecting and moving addresses, on a state with `a`, `l[0..2]`, `d`, `module.m[0..2]` and `module.s`.

use orogen_state::State;

use crate::format::{MODULES, read};

fn select(state: &State, target: &str) -> Vec<String> {
    state.select(&target.parse().unwrap()).map(|(addr, _)| addr.to_string()).collect()
}

fn moved(from: &str, to: &str) -> Result<State, String> {
    let mut state = read(MODULES).state;
    let count = state.instance_count();
    let moved = state.take_for_move(&from.parse().unwrap(), &to.parse().unwrap())?;
    state.finish_move(moved)?;
    assert_eq!(state.instance_count(), count);
    Ok(state)
}

#[test]
fn a_target_selects_what_lies_in_it() {
    let state = read(MODULES).state;
    let counts =
        ["terraform_data.l", "terraform_data.l[1]", "module.m", "module.m[1]", "module.m.terraform_data.i", "module.x"];
    assert_eq!(counts.map(|target| select(&state, target).len()), [2, 1, 4, 2, 0, 0]);
}

#[test]
fn resources_instances_and_modules_move() {
    for (from, to, expected) in [
        ("terraform_data.a", "terraform_data.l[5]", &["terraform_data.l[5]"][..]),
        (
            "terraform_data.l",
            "module.x.terraform_data.k",
            &["module.x.terraform_data.k[0]", "module.x.terraform_data.k[1]"],
        ),
        ("terraform_data.l[0]", "terraform_data.k", &["terraform_data.k"]),
        ("module.s", "module.s[0]", &["module.s[0].terraform_data.i", "module.s[0].module.n.terraform_data.j"]),
    ] {
        assert_eq!(select(&moved(from, to).unwrap(), to), expected);
    }
}

#[test]
fn a_move_never_overwrites_or_changes_kind() {
    for (from, to, expected) in [
        ("terraform_data.a", "terraform_data.d", "already"),
        ("terraform_data.l", "terraform_data.a", "already"),
        ("terraform_data.l[0]", "terraform_data.l[1]", "already"),
        ("module.s", "module.m[0]", "already"),
        ("module.m", "module.x", "nothing"),
        ("terraform_data.l", "terraform_data.k[0]", "single instance"),
        ("terraform_data.a", "other.a", "types differ"),
        ("terraform_data.a", "data.terraform_data.a", "data source"),
        ("terraform_data.a", "module.x", "only to"),
    ] {
        assert!(moved(from, to).unwrap_err().contains(expected), "{from} to {to}");
    }
}
