//! `iam_role`, and the functions that ask who is signed in to AWS. Each question is asked once in a run.

use orogen_backends::{Arguments, aws};
use orogen_host::Env;
use orogen_terragrunt::{AwsIdentity, Once, Role};
use orogen_value::{Str, Value};

use crate::error::{Fallible, error};

type Variables = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Sessions {
    /// By the key that the environment has, if any.
    identities: Once<Option<String>, Result<AwsIdentity, String>>,
    roles: Once<Role, Fallible<Variables>>,
}

impl Sessions {
    pub fn identity(&self, env: &Env) -> Result<AwsIdentity, String> {
        self.identities.get(env.var("AWS_ACCESS_KEY_ID").map(str::to_owned), || {
            let caller = aws::caller(Arguments::new(&Value::object([]), env)).map_err(|cause| cause.to_string())?;
            Ok(AwsIdentity { account: caller.account, arn: caller.arn, user_id: caller.user_id })
        })
    }

    /// `env` with the credentials of the role.
    pub fn assume(&self, env: Env, role: &Role) -> Fallible<Env> {
        let variables = self.roles.get(role.clone(), || {
            let variables = aws::credential_variables(Arguments::new(&arguments(&env, role), &env));
            variables.map_err(|cause| error("Cannot assume the unit's iam_role", format!("{}: {cause}.", role.arn)))
        })?;
        Ok(env.with_vars(variables))
    }
}

/// As the `s3` backend takes them.
fn arguments(env: &Env, role: &Role) -> Value {
    let mut fields = vec![("role_arn", role.arn.clone())];
    fields.extend(role.session_name.clone().map(|name| ("session_name", name)));
    fields.extend(role.seconds.as_ref().map(|seconds| ("duration", format!("{seconds}s"))));
    let mut block = "assume_role";
    if let Some(token) = &role.web_identity {
        block = "assume_role_with_web_identity";
        let name = if env.path(token).is_file() { "web_identity_token_file" } else { "web_identity_token" };
        fields.push((name, token.clone()));
    }
    let fields = fields.into_iter().map(|(name, text)| (Str::from(name), Value::string(text)));
    Value::object([(block.into(), Value::object(fields))])
}
