use std::fmt;

use orogen_value::Str;

use crate::{AddrError, Dialect, ModulePath};

const BUILTIN_HOST: &str = "terraform.io";
const BUILTIN_NAMESPACE: &str = "builtin";
const DEFAULT_NAMESPACE: &str = "hashicorp";
/// Stands in for the namespace in states written before providers had one.
const LEGACY_NAMESPACE: &str = "-";

/// Where a provider comes from: `registry.opentofu.org/hashicorp/aws`. Always lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource {
    pub host: Str,
    pub namespace: Str,
    pub name: Str,
}

impl ProviderSource {
    /// Reads `[[HOST/]NAMESPACE/]NAME`.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, AddrError> {
        let parts: Vec<&str> = text.split('/').collect();
        let (host, namespace, name) = match parts[..] {
            [name] => (dialect.default_registry(), DEFAULT_NAMESPACE, name),
            [namespace, name] => (dialect.default_registry(), namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => {
                return Err(AddrError::new("A provider source has the form [hostname/]namespace/name."));
            }
        };
        let name = Self::parse_part("type", name)?;
        if name.starts_with("terraform-") || name.starts_with("opentofu-") {
            return Err(AddrError::new(format!(
                "The provider type {name:?} has a reserved prefix. Use the provider's short name, such as \"aws\", rather than the name of its repository."
            )));
        }
        let namespace = match namespace {
            LEGACY_NAMESPACE => LEGACY_NAMESPACE.into(),
            // The names of organisations in private registries may hold underscores.
            other if other.split('_').all(|part| Self::parse_part("namespace", part).is_ok()) => {
                other.to_lowercase().into()
            }
            other => Self::parse_part("namespace", other)?,
        };
        Ok(Self { host: Self::parse_host(host)?, namespace, name })
    }

    /// Checks a namespace, type or local name (`what` says which) and folds its case.
    pub fn parse_part(what: &str, text: &str) -> Result<Str, AddrError> {
        if is_label(text) && !text.contains("--") {
            return Ok(text.to_lowercase().into());
        }
        Err(AddrError::new(format!(
            "The provider {what} {text:?} must consist of letters, digits and single dashes, with no dash at either end."
        )))
    }

    /// Checks a registry's `host[:port]`, folds its case and drops the default port.
    pub fn parse_host(text: &str) -> Result<Str, AddrError> {
        let (name, port) = text.split_once(':').unwrap_or((text, "443"));
        match port.parse::<u16>() {
            Ok(443) if name.split('.').all(is_label) => Ok(name.to_lowercase().into()),
            Ok(port) if name.split('.').all(is_label) => Ok(format!("{}:{port}", name.to_lowercase()).into()),
            _ => Err(AddrError::new(format!("{text:?} is not a valid hostname."))),
        }
    }

    /// The provider of `terraform_data` and `terraform_remote_state`.
    pub fn builtin_terraform() -> Self {
        Self { host: BUILTIN_HOST.into(), namespace: BUILTIN_NAMESPACE.into(), name: "terraform".into() }
    }

    /// The source of a local name that `required_providers` does not list.
    pub fn implied(name: &str, dialect: Dialect) -> Self {
        if name == "terraform" {
            return Self::builtin_terraform();
        }
        Self {
            host: dialect.default_registry().into(),
            namespace: DEFAULT_NAMESPACE.into(),
            name: name.to_lowercase().into(),
        }
    }

    /// The source of a provider that an old state names without a namespace.
    pub fn legacy(name: &str, dialect: Dialect) -> Self {
        match Self::implied(name, dialect) {
            builtin if builtin.is_builtin() => builtin,
            implied => Self { namespace: LEGACY_NAMESPACE.into(), ..implied },
        }
    }

    pub fn is_builtin(&self) -> bool {
        self.host == BUILTIN_HOST && self.namespace == BUILTIN_NAMESPACE
    }

    pub fn is_legacy(&self) -> bool {
        self.namespace == LEGACY_NAMESPACE
    }

    /// The source without its host, if that is a default registry.
    pub fn for_display(&self) -> String {
        if self.dialect().is_some() { format!("{}/{}", self.namespace, self.name) } else { self.to_string() }
    }

    /// The dialect whose default registry hosts this provider.
    pub fn dialect(&self) -> Option<Dialect> {
        [Dialect::OpenTofu, Dialect::Terraform].into_iter().find(|dialect| self.host == dialect.default_registry())
    }

    /// The same provider in `dialect`'s default registry.
    pub fn in_registry_of(&self, dialect: Dialect) -> Self {
        Self { host: dialect.default_registry().into(), ..self.clone() }
    }
}

fn is_label(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.chars().all(|c| c == '-' || c.is_alphanumeric())
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

/// A `provider` block, or the empty one implied in its place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderConfig {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Str>,
}

impl ProviderConfig {
    /// The root module's configuration of `source` that has no alias.
    pub fn root(source: ProviderSource) -> Self {
        Self { module: ModulePath::root(), source, alias: None }
    }
}

/// Prints `module.a.provider["host/namespace/name"].alias`.
impl fmt::Display for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "provider[\"{}\"]", self.source)?;
        match &self.alias {
            Some(alias) => write!(f, ".{alias}"),
            None => Ok(()),
        }
    }
}
