//! Whoever has signed in with `az login`.

use std::process::Stdio;

use orogen_host::Env;

use crate::error::{BackendError, invalid};
use crate::signin::Expiring;
use crate::signin::oauth::Answer;

#[derive(Clone)]
pub struct Cli {
    pub subscription: Option<String>,
    pub tenant: Option<String>,
    /// A clause that says why no other way to sign in was taken.
    pub passed_over: &'static str,
}

impl Cli {
    pub fn default_subscription(&self, env: &Env) -> Result<String, BackendError> {
        self.run(env, &["account", "show"])?.text("/id")
    }

    pub fn token(&self, env: &Env, resource: &str) -> Result<Expiring, BackendError> {
        let mut arguments = vec!["account", "get-access-token", "--resource", resource];
        // It refuses the two together.
        match (&self.subscription, &self.tenant) {
            (Some(subscription), _) => arguments.extend(["--subscription", subscription]),
            (None, Some(tenant)) => arguments.extend(["--tenant", tenant]),
            (None, None) => {}
        }
        self.run(env, &arguments)?.token("/accessToken")
    }

    fn run(&self, env: &Env, arguments: &[&str]) -> Result<Answer, BackendError> {
        let failed = |how: String| invalid(format!("{}, and \"az\" {how}", self.passed_over));
        let mut command = env.command("az");
        let output = command.args(arguments).args(["--output", "json"]).stdin(Stdio::null()).output();
        let output = output.map_err(|error| failed(format!("cannot be run ({error})")))?;
        if !output.status.success() {
            return Err(failed(format!("failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
        }
        let document = serde_json::from_slice(&output.stdout).map_err(|_| failed("did not print JSON".into()))?;
        Ok(Answer::new("\"az\"", document))
    }
}
