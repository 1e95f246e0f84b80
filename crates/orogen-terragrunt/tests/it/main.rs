//! Units that are written as text, and evaluated.

// Helpers outside a test function fail the test just as well.
#![allow(clippy::unwrap_used)]

mod evaluation;
mod inputs;
mod staging;

use std::path::Path;

use orogen_host::{Env, STACK_BYTES};
use orogen_syntax::{Diagnostic, to_source};
use orogen_terragrunt::{AwsIdentity, Outputs, Tree, Unit, World};
use orogen_value::{Marks, Type, Value};

/// A directory with the unit `unit`, and an empty one named `other`.
struct Site(tempfile::TempDir);

impl Site {
    fn new(unit: &str) -> Site {
        let site = Site(tempfile::TempDir::with_prefix("tree").unwrap());
        site.write("unit/terragrunt.hcl", unit).write("other/terragrunt.hcl", "");
        site
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Site {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    fn evaluate(&self) -> Result<Unit, Diagnostic> {
        let env = Env::new(self.0.path(), [("PATH", "/usr/bin:/bin"), ("SET", "yes")]).in_dir("unit").unwrap();
        let evaluate = || Tree::new("plan").evaluate(&env, self);
        std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, evaluate).unwrap().join().unwrap()
        })
    }

    fn inputs(&self) -> String {
        to_source(self.evaluate().unwrap().to_value().get("inputs").unwrap())
    }

    /// The first error of the evaluation or the setup.
    fn error(&self) -> String {
        self.evaluate().and_then(|unit| unit.setup(self)).err().unwrap().to_string()
    }
}

impl World for Site {
    fn outputs(&self, _: &Path) -> Result<Outputs, Diagnostic> {
        let values = [
            ("known".into(), Value::string("a")),
            ("unknown".into(), Value::unknown_not_null(Type::String)),
            ("secret".into(), Value::string("hunter2").into_marked(Marks::CONCEALED)),
        ];
        Ok(Outputs { values: Value::object(values), is_incomplete: false })
    }

    fn aws_identity(&self, _: &Env) -> Result<AwsIdentity, String> {
        Err("there is no cloud".into())
    }

    fn full_address(&self, package: &str) -> Result<String, String> {
        Ok(package.to_owned())
    }
}

const DEPENDENCY: &str = "dependency \"d\" { config_path = \"../other\" }\n";
