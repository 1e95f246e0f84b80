use orogen_syntax::{SourceFile, format, format_file};

/// `tidy.tf` is what OpenTofu 1.11 makes of `untidy.tf`.
#[test]
fn the_fixture_gets_the_canonical_layout() {
    let tidy = include_str!("../fixtures/tidy.tf");
    assert_eq!(format(include_str!("../fixtures/untidy.tf")), tidy);
    assert_eq!(format(tidy), tidy);
}

#[test]
fn line_endings_and_the_end_of_the_file_stay() {
    assert_eq!(format("a=1\r\nbb=2 # c\r\n"), "a  = 1\r\nbb = 2 # c\r\n");
    assert_eq!(format("\n\na=1 "), "\n\na = 1 ");
    assert_eq!(format(""), "");
}

#[test]
fn rewrites_keep_the_file_valid() {
    assert_eq!(format("a = \"${(b)\n+ (c)}\"\n"), "a = ((b)\n+ (c))\n");
    assert_eq!(format("a = \"${b # c\n}\"\n"), "a = (b # c\n)\n");
    assert_eq!(format("a b \"c$d\" {}\n"), "a \"b\" \"c$d\" {}\n");
}

#[test]
fn a_file_with_errors_is_not_formatted() {
    assert!(format_file(&SourceFile::new("main.tf", "a = = 1\n")).unwrap_err().has_errors());
}
