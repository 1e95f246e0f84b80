//! A scope with the values that `fixture/main.tf` gives to a peer.

use std::path::{Path, PathBuf};

use orogen_expr::{Environment, Scope, TypeConstraint, evaluate};
use orogen_host::{Env, Files};
use orogen_syntax::{Diagnostic, Diagnostics, Expr, SourceFile, Traversal, parse_expression};
use orogen_value::{Marks, Type, Value};

pub fn tests_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

pub fn parse(source: &str) -> Result<Expr, Diagnostics> {
    parse_expression(&SourceFile::new("test.tf", format!("{source}\n")))
}

pub struct Fixture {
    pub environment: Environment,
    roots: Value,
}

impl Fixture {
    pub fn new() -> Fixture {
        let plan_timestamp = Some("2030-01-31T23:59:00Z".to_owned());
        let files = Files::new(&Env::from_process().unwrap().in_dir(tests_dir().join("fixture")).unwrap());
        let environment = Environment { pure: true, plan_timestamp, ..Environment::new(&files) };
        let empty = Fixture { environment, roots: Value::object([]) };
        let value = |source: &str| empty.evaluate(source).unwrap();
        let object_type = |more: &str| {
            let common = "string = string, number = number, bool = bool, list = list(string), set = set(string)";
            TypeConstraint::parse(&parse(&format!("object({{ {common}, map = map(string), {more} }})")).unwrap())
                .unwrap()
        };
        let unknown =
            object_type("tuple = tuple([string, number]), object = object({ a = string, b = number }), any = any");
        let secret = value(
            r#"{ string = "hunter2", number = 2, bool = true, list = ["b", "a"], set = ["b", "a"], map = { a = "x", b = "y" } }"#,
        );
        let nulls = object_type("object = object({ a = string })").ty;
        let nulls = nulls.as_object().unwrap().iter().map(|(name, ty)| (name.clone(), Value::null(ty.clone())));
        let servers = value(
            r#"tolist([
              { name = "web", ports = tolist([80, 443]), disks = tolist([{ size = 10 }, { size = 20 }]) },
              { name = "db", ports = tolist([5432]), disks = tolist([{ size = 500 }]) },
            ])"#,
        );
        let object =
            |entries: Vec<(&str, Value)>| Value::object(entries.into_iter().map(|(name, value)| (name.into(), value)));
        let locals = vec![
            ("unknown", Value::unknown(unknown.ty)),
            ("id", Value::unknown_not_null(Type::String)),
            ("servers", servers),
        ];
        let variables = vec![
            ("ephemeral", value(r#""fleeting""#).marked(Marks::EPHEMERAL)),
            ("secret", object_type("").convert(&secret).unwrap().marked(Marks::SENSITIVE)),
            ("nulls", Value::object(nulls)),
        ];
        let (here, cwd) =
            (Value::string("."), Value::string(orogen_host::with_slashes(empty.environment.files.env().dir())));
        let settings = value(r#"{ workspace = "default" }"#);
        let roots = vec![
            ("local", object(locals)),
            ("var", object(variables)),
            ("path", object(vec![("module", here.clone()), ("root", here), ("cwd", cwd)])),
            ("terraform", settings.clone()),
            ("tofu", settings),
        ];
        Fixture { roots: object(roots), ..empty }
    }

    pub fn evaluate(&self, source: &str) -> Result<Value, Diagnostics> {
        evaluate(&parse(source)?, self)
    }
}

impl Scope for Fixture {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let value = traversal.attr(0).and_then(|name| self.roots.get(&traversal.root)?.get(name));
        value.map(|value| (value.clone(), 1)).ok_or_else(|| Diagnostic::error("Undeclared reference", ""))
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }
}
