//! What a variable gets of an input.

use orogen_syntax::to_source;
use orogen_value::{Marks, Type};

use crate::{DEPENDENCY, Site};

#[test]
fn known_inputs_are_the_text_that_terragrunt_sets() {
    let site = Site::new(
        r#"inputs = { l = ["a$${b}", null, "<"], n = 1.50, none = null, s = "a$${b}", set = toset(["b", "a"]) }"#,
    );
    let variables: Vec<_> =
        site.evaluate().unwrap().inputs().variables().map(|(name, text)| format!("{name}={text}")).collect();
    assert_eq!(
        variables,
        [r#"TF_VAR_l=["a$${b}",null,"\u003c"]"#, "TF_VAR_n=1.5", "TF_VAR_s=a${b}", r#"TF_VAR_set=["a","b"]"#]
    );
}

#[test]
fn unknown_and_secret_parts_keep_their_places() {
    let site = Site::new(&format!("{DEPENDENCY}inputs = {{ all = dependency.d.outputs }}"));
    let inputs = site.evaluate().unwrap().inputs();
    let (text, parts) = (inputs.named["all"].as_text(), inputs.named["all"].as_expression().unwrap());
    assert_eq!((text.is_known(), text.ty(), text.marks()), (false, Type::String, Marks::CONCEALED));
    assert_eq!(to_source(&parts), r#"{ known = "a", secret = "hunter2", unknown = null }"#);
    let marks: Vec<_> = parts.children().map(|part| (part.is_known(), part.marks())).collect();
    assert_eq!(marks, [(true, Marks::NONE), (true, Marks::CONCEALED), (false, Marks::NONE)]);
    assert_eq!(inputs.variables().count(), 0);
}
