//! Evaluates the methods that the targets use, and the key providers that those use.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_backends::{Arguments, BackendError, keys};
use orogen_config::TypedBody;
use orogen_expr::{Environment, Scope};
use orogen_host::Env;
use orogen_provider::{Attribute, Block as Schema};
use orogen_state::encryption::{
    Cipher, Encryption, ExternalCommand, ExternalKeys, HashFunction, Key, KeyProvider, Method, Pbkdf2, Pbkdf2Settings,
};
use orogen_syntax::{Block, Code, Diagnostic, Diagnostics, Expr, Span, Step, Traversal, suggestion};
use orogen_value::{Type, Value, convert};

use super::blocks::{Blocks, Target, type_of};
use super::environment::{self, INVALID};
use crate::error::Fallible;

const ALIAS: &str = "encrypted_metadata_alias";

pub fn encryption(blocks: &Blocks, variables: &dyn Scope) -> Fallible<Encryption> {
    let mut builder = Builder {
        blocks,
        env: variables.environment().files.env(),
        scope: Addresses(variables),
        keys: BTreeMap::new(),
        labels: BTreeMap::new(),
    };
    Ok(Encryption {
        state: builder.cipher(blocks.state.as_ref())?,
        plan: builder.cipher(blocks.plan.as_ref())?,
        remote_default: builder.cipher(blocks.remote_default.as_ref())?,
        remote_states: (blocks.remote_states.iter())
            .map(|(name, target)| Ok((name.clone(), builder.cipher(Some(target))?)))
            .collect::<Fallible<_>>()?,
    })
}

/// Adds `method.TYPE.NAME` and `key_provider.TYPE.NAME` to a scope. Each evaluates to its own address.
struct Addresses<'a>(&'a dyn Scope);

impl Scope for Addresses<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let root = traversal.root.as_str();
        if !matches!(root, "method" | "key_provider") {
            return self.0.lookup(traversal);
        }
        let name = |step: &'_ Step| match step {
            Step::Attr(name, _) => Some(name.to_string()),
            Step::Index(key, _) => key.as_str().map(str::to_owned),
        };
        match traversal.steps.iter().map(name).collect::<Option<Vec<_>>>().as_deref() {
            Some([kind, name]) => Ok((Value::string(format!("{root}.{kind}.{name}")), 2)),
            _ => Err(Diagnostic::error("Invalid reference", format!("Write {root}.TYPE.NAME, and nothing after it."))
                .with_code(Code::InvalidReference)
                .at(&traversal.span)),
        }
    }

    fn environment(&self) -> &Environment {
        self.0.environment()
    }
}

struct Builder<'a> {
    blocks: &'a Blocks,
    env: &'a Env,
    scope: Addresses<'a>,
    /// By address. `None` while a key is being built.
    keys: BTreeMap<String, Option<Arc<Key>>>,
    /// Which key provider stores its metadata under each label.
    labels: BTreeMap<String, Span>,
}

impl<'a> Builder<'a> {
    fn cipher(&mut self, target: Option<&Target>) -> Fallible<Cipher> {
        let Some(target) = target else { return Ok(Cipher::default()) };
        let mut enforced = false;
        for expr in &target.enforced {
            enforced |= self.evaluate(expr, &Type::Bool)?.as_bool() == Some(true);
        }
        let mut methods = Vec::new();
        for level in std::iter::successors(Some(target), |target| target.fallback.as_deref()) {
            let expr = level
                .method
                .as_ref()
                .ok_or_else(|| invalid(&level.header, "this block needs a method, here or in TF_ENCRYPTION"))?;
            let address = self.evaluate(expr, &Type::String)?;
            let block = self.find("method", address.as_str().unwrap_or_default(), expr.span())?;
            let method = self.method(block)?;
            if method.is_unencrypted() && enforced {
                return Err(invalid(expr.span(), "the unencrypted method cannot be used where encryption is enforced"));
            }
            methods.push(method);
        }
        Ok(Cipher::new(methods))
    }

    fn method(&mut self, block: &Block) -> Fallible<Method> {
        match type_of(block) {
            "unencrypted" => self.arguments(block, &Schema::default()).map(|_| Method::Unencrypted),
            "aes_gcm" => {
                let aad = Attribute::optional(Type::list(Type::Number));
                let (arguments, body) =
                    self.arguments(block, &Schema::of([("keys", Attribute::required(Type::String)), ("aad", aad)]))?;
                let byte = |value: &Value| u8::try_from(value.as_i64()?).ok();
                let aad = arguments
                    .get("aad")
                    .and_then(Value::items)
                    .unwrap_or_default()
                    .iter()
                    .map(byte)
                    .collect::<Option<_>>();
                Ok(Method::AesGcm {
                    aad: aad.ok_or_else(|| invalid(&block.header, "aad must list numbers from 0 to 255"))?,
                    key: self
                        .key_in(&arguments, &body, "keys")?
                        .ok_or_else(|| invalid(&block.header, "keys must not be null"))?,
                })
            }
            "external" => {
                let keys = Attribute::optional(Type::String);
                let schema = Schema::of([
                    ("encrypt_command", command_line()),
                    ("decrypt_command", command_line()),
                    ("keys", keys),
                ]);
                let (arguments, body) = self.arguments(block, &schema)?;
                let command = |name| {
                    command(Arguments::new(&arguments, self.env), name)
                        .map_err(|problem| invalid(&block.header, &problem.to_string()))
                };
                let (encrypt, decrypt) = (command("encrypt_command")?, command("decrypt_command")?);
                Ok(Method::External { encrypt, decrypt, key: self.key_in(&arguments, &body, "keys")? })
            }
            _ => Err(invalid(&block.header, "the method types are aes_gcm, external and unencrypted")),
        }
    }

    /// The key provider that an argument refers to.
    fn key_in(&mut self, arguments: &Value, body: &TypedBody, name: &str) -> Fallible<Option<Arc<Key>>> {
        let Some((address, argument)) = Arguments::new(arguments, self.env).text(name).zip(body.argument(name)) else {
            return Ok(None);
        };
        let block = self.find("key_provider", &address, argument.expr.span())?;
        if let Some(known) = self.keys.get(&address) {
            return known
                .clone()
                .map(Some)
                .ok_or_else(|| invalid(argument.expr.span(), "this key provider depends on itself"));
        }
        self.keys.insert(address.clone(), None);
        let key = self.key(block, &address)?;
        self.keys.insert(address, Some(Arc::clone(&key)));
        Ok(Some(key))
    }

    fn key(&mut self, block: &Block, address: &str) -> Fallible<Arc<Key>> {
        let refuse = |problem: String| invalid(&block.header, &problem);
        let kind = key_kind(type_of(block)).map_err(refuse)?;
        let (arguments, body) =
            self.arguments(block, &kind.schema.with_attribute(ALIAS, Attribute::optional(Type::String)))?;
        let provider = (kind.build)(Arguments::new(&arguments, self.env)).map_err(|error| refuse(error.to_string()))?;
        let label = Arguments::new(&arguments, self.env).text(ALIAS).unwrap_or_else(|| address.to_owned());
        if let Some(other) = self.labels.insert(label.clone(), block.header.clone()) {
            return Err(refuse(format!("the key provider at {other} already stores its metadata under this name")));
        }
        Ok(Key::new(label, provider, self.key_in(&arguments, &body, "chain")?))
    }

    fn find(&self, kind: &str, address: &str, place: &Span) -> Fallible<&'a Block> {
        if !address.starts_with(&format!("{kind}.")) {
            return Err(invalid(place, &format!("a reference of the form {kind}.TYPE.NAME is required")));
        }
        self.blocks.named.get(address).ok_or_else(|| {
            let in_files = self.blocks.named.iter().filter(|(_, block)| !environment::holds(&block.header));
            let detail = format!("{address} is not declared.{}", suggestion(address, in_files.map(|(name, _)| name)));
            Diagnostic::error(format!("Reference to an undeclared {kind}"), detail).at(place).into()
        })
    }

    fn arguments(&self, block: &Block, schema: &Schema) -> Fallible<(Value, TypedBody)> {
        let (body, diagnostics) = TypedBody::resolve(&block.body, schema);
        let body = diagnostics.into_result(body)?;
        Ok((known(body.evaluate(schema, &self.scope)?, &block.header)?, body))
    }

    fn evaluate(&self, expr: &Expr, ty: &Type) -> Fallible<Value> {
        let value = known(orogen_expr::evaluate(expr, &self.scope)?, expr.span())?;
        convert(&value, ty).map_err(|cause| invalid(expr.span(), &cause.message))
    }
}

fn key_kind(name: &str) -> Result<keys::Kind, String> {
    let optional = |ty| Attribute::optional(ty);
    match name {
        "pbkdf2" => {
            let texts = ["passphrase", "chain", "hash_function"].map(|name| (name, optional(Type::String)));
            let numbers = ["key_length", "iterations", "salt_length"].map(|name| (name, optional(Type::Number)));
            Ok(keys::Kind { schema: Schema::of(texts.into_iter().chain(numbers)), build: pbkdf2 })
        }
        "external" => Ok(keys::Kind {
            schema: Schema::of([("command", command_line())]),
            build: |arguments| Ok(Box::new(ExternalKeys(command(arguments, "command")?))),
        }),
        _ => keys::kind(name).ok_or_else(|| {
            let known = "pbkdf2, aws_kms, azure_vault, gcp_kms and openbao";
            format!(
                "this type of key provider is not supported. Orogen has {known}, and external for any other service"
            )
        }),
    }
}

fn pbkdf2(arguments: Arguments) -> Result<Box<dyn KeyProvider>, BackendError> {
    let defaults = Pbkdf2Settings::default();
    let passphrase = arguments.text("passphrase");
    if passphrase.is_some() == arguments.text("chain").is_some() {
        return Err(BackendError::invalid("exactly one of passphrase and chain is required"));
    }
    let settings = Pbkdf2Settings {
        passphrase,
        key_length: arguments.number("key_length")?.unwrap_or(defaults.key_length),
        iterations: arguments.number("iterations")?.unwrap_or(defaults.iterations),
        salt_length: arguments.number("salt_length")?.unwrap_or(defaults.salt_length),
        hash_function: match arguments.text("hash_function").as_deref() {
            None => defaults.hash_function,
            Some("sha256") => HashFunction::Sha256,
            Some("sha512") => HashFunction::Sha512,
            Some(_) => return Err(BackendError::invalid("hash_function must be \"sha256\" or \"sha512\"")),
        },
    };
    Ok(Box::new(Pbkdf2::new(settings).map_err(BackendError::invalid)?))
}

fn command_line() -> Attribute {
    Attribute::required(Type::list(Type::String))
}

fn command(arguments: Arguments, name: &str) -> Result<ExternalCommand, BackendError> {
    ExternalCommand::new(arguments.env, arguments.texts(name))
        .ok_or_else(|| BackendError::invalid(format!("{name} must list a program and its arguments")))
}

fn known(value: Value, place: &Span) -> Fallible<Value> {
    if value.is_wholly_known() {
        Ok(value.unmarked_deep())
    } else {
        Err(invalid(place, "its values must be known before the state is read"))
    }
}

fn invalid(place: &Span, problem: &str) -> Diagnostics {
    Diagnostic::error(INVALID, format!("Encryption cannot be set up: {problem}."))
        .with_code(Code::InvalidEncryption)
        .at(place)
        .into()
}
