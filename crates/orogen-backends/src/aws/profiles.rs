//! The profiles in the shared configuration and credentials files.

use aws_config::profile::{Profile, ProfileSet};
use aws_runtime::env_config::file::{EnvConfigFileKind as FileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use aws_types::os_shim_internal::Fs;
use orogen_host::http::with_causes;

use super::{Settings, sdk};
use crate::error::{BackendError, invalid};
use crate::files::{read_file, resolve};

/// The variables that name the files, and the files' usual places.
const DEFAULT_FILES: [(&str, &str); 2] =
    [("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")];

pub struct Profiles(pub ProfileSet);

impl Profiles {
    /// A file that an argument names must exist.
    pub fn load(settings: &Settings) -> Result<Self, BackendError> {
        let env = &settings.env;
        let mut files = EnvConfigFiles::builder()
            .include_default_config_file(settings.config_files.is_empty())
            .include_default_credentials_file(settings.credentials_files.is_empty());
        for (kind, paths) in
            [(FileKind::Config, &settings.config_files), (FileKind::Credentials, &settings.credentials_files)]
        {
            for path in paths {
                // The SDK's message would not show the path as it was given.
                read_file(env, path)?;
                files = files.with_file(kind, resolve(env, path));
            }
        }
        let mut variables = sdk::Variables::new();
        for (name, usual) in DEFAULT_FILES {
            variables.insert(name.into(), resolve(env, env.var(name).unwrap_or(usual)).display().to_string());
        }
        let selected = settings.profile.as_deref().or(env.var("AWS_PROFILE")).map(|name| name.to_owned().into());
        let loaded =
            sdk::block_on(aws_config::profile::load(&Fs::real(), &variables.into(), &files.build(), selected))?;
        loaded.map(Self).map_err(|error| invalid(format!("the AWS profiles cannot be read ({})", with_causes(&error))))
    }

    /// `None` if no profile was asked for and there is no default one.
    pub fn selected(&self) -> Result<Option<&Profile>, BackendError> {
        match self.0.selected_profile() {
            "default" => Ok(self.0.get_profile("default")),
            name => self.named(name).map(Some),
        }
    }

    /// A misspelt profile must not give way to the machine's own role.
    pub fn named(&self, name: &str) -> Result<&Profile, BackendError> {
        self.0.get_profile(name).ok_or_else(|| invalid(format!("the AWS profile {name:?} does not exist")))
    }

    /// That of the selected profile, or else of the nearest of its source profiles.
    pub fn region(&self) -> Result<String, BackendError> {
        let selected = self.0.get_profile(self.0.selected_profile());
        let sources = std::iter::successors(selected, |profile| self.0.get_profile(profile.get("source_profile")?));
        // The sources may form a circle.
        let region = sources.take(self.0.profiles().count()).find_map(|profile| profile.get("region"));
        region.map(str::to_owned).ok_or_else(|| invalid("no AWS region is set in region, AWS_REGION or the profile"))
    }

    /// The `endpoint_url` that the profile's `services` section gives a service, or else the profile's own.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let specific = self.0.get("services").and_then(|section| {
            let key = PropertiesKey::builder().section_key("services").section_name(section).property_name(service);
            self.0.other_sections().get(&key.sub_property_name("endpoint_url").build().ok()?).cloned()
        });
        specific.or_else(|| self.0.get("endpoint_url").map(str::to_owned))
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods)]
mod tests {
    use orogen_host::Env;
    use orogen_value::Value;

    use super::*;
    use crate::Arguments;

    #[test]
    fn a_profile_names_endpoints_for_one_service_or_for_all() {
        let dir = tempfile::tempdir().unwrap();
        let text = "[profile lab]\nendpoint_url = http://all\nservices = own\n[services own]\ns3 =\n  endpoint_url = http://s3\n";
        std::fs::write(dir.path().join("config"), text).unwrap();
        let config = Value::object([("shared_config_files".into(), Value::tuple(vec![Value::string("config")]))]);
        let env = Env::new(dir.path(), [("AWS_PROFILE", "lab")]);
        let profiles = Profiles::load(&Settings::read(Arguments::new(&config, &env)).unwrap()).unwrap();
        assert_eq!(profiles.endpoint("s3").as_deref(), Some("http://s3"));
        assert_eq!(profiles.endpoint("dynamodb").as_deref(), Some("http://all"));
    }
}
