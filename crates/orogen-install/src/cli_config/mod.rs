//! The per-user settings of both peers: `.tofurc`, `.terraformrc` and `*.tfrc`.

mod methods;
mod oci;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_addr::{Dialect, ProviderSource};
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile};

pub(crate) use self::methods::fill_template;
pub use self::methods::{Location, Method};
pub(crate) use self::oci::{OciCredential, OciSettings};
use self::syntax::Item;
use crate::{files, user};

/// A user's settings, as they apply to one root module.
#[derive(Clone)]
pub struct CliConfig {
    pub(crate) env: Env,
    pub(crate) dialect: Dialect,
    /// `None` without a `provider_installation` block.
    pub(crate) methods: Option<Vec<Method>>,
    pub(crate) dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    pub(crate) plugin_cache_dir: Option<PathBuf>,
    pub(crate) cache_may_break_lock_file: bool,
    /// By host, with the file that each was read from.
    pub(crate) tokens: BTreeMap<String, (String, PathBuf)>,
    pub(crate) credentials_helper: Option<(String, Vec<String>)>,
    /// The `host` blocks, which stand in for service discovery.
    pub(crate) services: BTreeMap<String, BTreeMap<String, String>>,
    pub(crate) oci: OciSettings,
    pub(crate) registry_retries: Option<u32>,
    pub(crate) registry_timeout: Option<Duration>,
}

impl CliConfig {
    /// Reads the user's files. The dialect decides between the peers' files when both exist.
    pub fn load(env: &Env, dialect: Dialect) -> (CliConfig, Diagnostics) {
        let mut config = CliConfig::empty(env, dialect);
        let mut diagnostics = Diagnostics::default();
        let explicit = user::path_in(env, "TF_CLI_CONFIG_FILE").or_else(|| user::path_in(env, "TERRAFORM_CONFIG"));
        if let Some(path) = explicit.as_ref().filter(|path| !path.exists()) {
            diagnostics.push(Diagnostic::warning(
                "CLI configuration file not found",
                format!("The environment names {}, which does not exist.", path.display()),
            ));
        }
        for path in explicit.map_or_else(|| default_files(env, dialect), |path| vec![path]) {
            diagnostics.extend(config.read_file(&path, dialect).err());
        }
        config.read_environment();
        (config, diagnostics)
    }

    fn empty(env: &Env, dialect: Dialect) -> CliConfig {
        CliConfig {
            env: env.clone(),
            dialect,
            methods: None,
            dev_overrides: BTreeMap::new(),
            plugin_cache_dir: None,
            cache_may_break_lock_file: false,
            tokens: BTreeMap::new(),
            credentials_helper: None,
            services: BTreeMap::new(),
            oci: OciSettings::default(),
            registry_retries: None,
            registry_timeout: None,
        }
    }

    fn read_file(&mut self, path: &Path, dialect: Dialect) -> Result<(), Diagnostic> {
        let text = files::read_text(path)
            .map_err(|error| Diagnostic::error("Unreadable CLI configuration", format!("Orogen {error}.")))?;
        let file = SourceFile::new(path.to_string_lossy().into_owned(), text.unwrap_or_default());
        syntax::parse(&file)?.iter().try_for_each(|item| self.decode(item, path, dialect))
    }

    /// Like the peers, passes over settings it does not know: each has some that the other lacks.
    fn decode(&mut self, item: &Item, path: &Path, dialect: Dialect) -> Result<(), Diagnostic> {
        match item.key.as_str() {
            "plugin_cache_dir" => {
                self.plugin_cache_dir = Some(user::expand(&self.env, item.text()?))
                    .filter(|dir| !dir.is_empty())
                    .map(|dir| self.env.launch_dir().join(dir))
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.cache_may_break_lock_file = item.parsed("true or false")?
            }
            "provider_installation" => self.decode_installation(item, dialect)?,
            "credentials" => {
                for block in item.items()? {
                    if let Some(token) = block.get_text("token")? {
                        self.tokens.insert(host_label(block)?, (token, path.to_owned()));
                    }
                }
            }
            "credentials_helper" => {
                for block in item.items()? {
                    let arguments = block.get("args")?.map(Item::texts).transpose()?.unwrap_or_default();
                    if self.credentials_helper.replace((block.key.clone(), arguments)).is_some() {
                        return Err(item.invalid("Only one credentials_helper block is allowed."));
                    }
                }
            }
            "host" => {
                for block in item.items()? {
                    let services = block.required("services")?.items()?;
                    let urls = services
                        .iter()
                        .filter_map(|service| Some((service.key.clone(), service.text().ok()?.to_owned())));
                    self.services.insert(host_label(block)?, urls.collect());
                }
            }
            "registry_protocols" => {
                let number = |key: &str| item.get(key)?.map(|item| item.parsed::<u32>("a whole number")).transpose();
                self.registry_retries = number("retry_count")?;
                self.registry_timeout =
                    number("request_timeout_seconds")?.map(|seconds| Duration::from_secs(seconds.into()));
            }
            "oci_credentials" => self.oci.decode_credentials(item)?,
            "oci_default_credentials" => self.oci.decode_defaults(item, path)?,
            _ => {}
        }
        Ok(())
    }

    fn decode_installation(&mut self, block: &Item, dialect: Dialect) -> Result<(), Diagnostic> {
        if self.methods.is_some() {
            return Err(block.invalid("Only one provider_installation block is allowed."));
        }
        let methods = self.methods.insert(Vec::new());
        for item in block.items()? {
            if item.key != "dev_overrides" {
                methods.push(Method::decode(item, dialect)?);
                continue;
            }
            for entry in item.items()? {
                let source = ProviderSource::parse(&entry.key, dialect)
                    .map_err(|_| entry.invalid(format!("{:?} is not a provider address.", entry.key)))?;
                self.dev_overrides.insert(source, entry.text()?.into());
            }
        }
        Ok(())
    }

    fn read_environment(&mut self) {
        let env = &self.env;
        let number = |name: &str| env.var(name)?.parse::<u32>().ok();
        self.plugin_cache_dir = user::path_in(env, "TF_PLUGIN_CACHE_DIR").or(self.plugin_cache_dir.take());
        self.cache_may_break_lock_file |= user::is_enabled(env, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE");
        self.registry_retries = number("TF_REGISTRY_DISCOVERY_RETRY").or(self.registry_retries);
        self.registry_timeout = number("TF_REGISTRY_CLIENT_TIMEOUT")
            .map(|seconds| Duration::from_secs(seconds.into()))
            .or(self.registry_timeout);
    }
}

fn default_files(env: &Env, dialect: Dialect) -> Vec<PathBuf> {
    let (dir, [tofu, terraform]) = if cfg!(windows) {
        (user::path_in(env, "APPDATA"), ["tofu.rc", "terraform.rc"])
    } else {
        (user::home(env), [".tofurc", ".terraformrc"])
    };
    let names = if dialect == Dialect::Terraform { [terraform, tofu] } else { [tofu, terraform] };
    let xdg = user::path_in(env, "XDG_CONFIG_HOME").map(|dir| dir.join("opentofu/tofurc"));
    let main = dir.iter().flat_map(|dir| names.map(|name| dir.join(name))).chain(xdg).find(|path| path.exists());
    let further = user::config_dir(env).map(|dir| files::entries(&dir)).unwrap_or_default();
    let further = further.into_iter().filter(|(name, _)| name.ends_with(".tfrc") || name.ends_with(".tfrc.json"));
    main.into_iter().chain(further.map(|(_, path)| path)).collect()
}

fn host_label(block: &Item) -> Result<String, Diagnostic> {
    crate::normalize_host(&block.key).ok_or_else(|| block.invalid(format!("{:?} is not a host name.", block.key)))
}
