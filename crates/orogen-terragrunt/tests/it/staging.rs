//! The directory in which a unit runs.

use std::path::{Path, PathBuf};

use orogen_terragrunt::Source;

use crate::Site;

fn stage(site: &Site) -> PathBuf {
    let setup = site.evaluate().unwrap().setup(site).unwrap();
    let Source::Local(package) = &setup.layout.source else { panic!("the source is remote") };
    setup.stage(package).unwrap().layout.work_dir
}

fn names(dir: &Path) -> String {
    let names = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with(".terragrunt-")).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_remote_source_has_the_folder_that_terragrunt_gives_it() {
    let site = Site::new(r#"terraform { source = "tfr:///a/b/aws//modules/x?version=1.0.0" }"#);
    let layout = site.evaluate().unwrap().layout(&site).unwrap();
    assert!(layout.work_dir.ends_with("Gnko_bFwNzZw9j91h9Kyw2csOuo/modules/x"));
}

#[test]
fn copies_follow_their_originals_and_states_are_left_alone() {
    let site = Site::new(
        "terraform {\nsource = \"../modules//m\"\ninclude_in_copy = [\".wanted\"]\nexclude_from_copy = [\"*.md\"]\n}\n\
         generate = { a = { path = \"made.tf\", if_exists = \"error\", contents = \"\" } }",
    );
    for name in ["modules/m/main.tf", "modules/m/policy.json", "unit/.wanted", "unit/.hidden", "unit/notes.md"] {
        site.write(name, "");
    }
    let dir = stage(&site);
    assert_eq!(names(&dir), ".wanted made.tf main.tf policy.json terragrunt.hcl");

    for name in ["terraform.tfstate", "built.zip", "stray.tf"] {
        std::fs::write(dir.join(name), "in the cache").unwrap();
    }
    site.write("unit/terraform.tfstate", "older")
        .write("unit/terragrunt.hcl", "terraform { source = \"../modules//m\" }");
    std::fs::remove_file(site.0.path().join("modules/m/policy.json")).unwrap();
    assert_eq!(names(&stage(&site)), "built.zip main.tf notes.md terraform.tfstate terragrunt.hcl");
    assert_eq!(std::fs::read_to_string(dir.join("terraform.tfstate")).unwrap(), "in the cache");
}
