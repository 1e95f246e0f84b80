//! Finds the region, a profile's endpoints and the first credentials, before any role is assumed.

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, ecs, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_runtime::env_config::file::{self, EnvConfigFileKind as ProfileFileKind, EnvConfigFiles as ProfileFiles};
use aws_runtime::env_config::property::PropertiesKey;
use url::Url;

use super::Settings;
use crate::arguments::{environment, expand_home};
use crate::http::with_causes;

pub fn region(settings: &Settings) -> Result<String, String> {
    if let Some(region) = &settings.region {
        return Ok(region.clone());
    }
    let mut profile = ProfileFileRegionProvider::builder().profile_files(profile_files(settings).build());
    if let Some(name) = &settings.profile {
        profile = profile.profile_name(name);
    }
    let region = block_on(async { profile.build().region().await })?;
    region
        .map(|region| region.to_string())
        .ok_or_else(|| "no AWS region is set in region, AWS_REGION or the profile".into())
}

/// The `endpoint_url` that the profile's `services` section gives a service, or else the profile's own.
pub fn profile_endpoint(settings: &Settings, service: &str) -> Option<String> {
    let profiles = profiles(settings)?;
    let specific = profiles.get("services").and_then(|section| {
        let key = PropertiesKey::builder().section_key("services").section_name(section).property_name(service);
        profiles.other_sections().get(&key.sub_property_name("endpoint_url").build().ok()?).cloned()
    });
    specific.or_else(|| profiles.get("endpoint_url").map(str::to_owned))
}

/// A file that does not parse is reported when credentials are read from it.
fn profiles(settings: &Settings) -> Option<ProfileSet> {
    let (files, name) = (profile_files(settings).build(), settings.profile.clone().map(Into::into));
    let (fs, env) = Default::default();
    block_on(aws_config::profile::load(&fs, &env, &files, name)).ok()?.ok()
}

/// Keys in the configuration, or else the standard chain, which a profile named there enters past the environment.
pub fn find(settings: &Settings, region: &str) -> Result<Credentials, String> {
    if let Some(keys) = &settings.keys {
        return Ok(keys.clone());
    }
    let found = if settings.profile.is_none() && environment(&["AWS_ACCESS_KEY_ID"]).is_some() {
        block_on(EnvironmentVariableCredentialsProvider::new().provide_credentials())
    } else {
        let files = with_endpoints(settings, profiles(settings).as_ref().map(existing_profile).transpose()?);
        block_on(chain(settings, files, region)?.provide_credentials())
    };
    found?.map_err(|error| format!("no AWS credentials were found ({})", with_causes(&error)))
}

/// The SDK would pass over a misspelt profile, and go on as the machine's own role.
fn existing_profile(profiles: &ProfileSet) -> Result<&str, String> {
    let selected = profiles.selected_profile();
    let sources = std::iter::successors(Some(selected), |name| profiles.get_profile(name)?.get("source_profile"));
    match sources.take(profiles.profiles().count() + 1).find(|name| profiles.get_profile(name).is_none()) {
        Some(missing) if missing != selected || selected != "default" => {
            Err(format!("the AWS profile {missing:?} does not exist"))
        }
        _ => Ok(selected),
    }
}

/// The SDK signs a profile in by itself, and takes endpoints for that only from the environment or the profile.
fn with_endpoints(settings: &Settings, profile: Option<&str>) -> ProfileFiles {
    let entry = |service: &str| {
        let url: Url = settings.custom_endpoint(service)?.parse().ok()?;
        Some(format!("{service} =\n  endpoint_url = {url}\n"))
    };
    let services: String = ["sts", "sso", "sso_oidc"].into_iter().filter_map(entry).collect();
    let text = profile.map(|name| format!("[profile {name}]\nservices = orogen\n[services orogen]\n{services}"));
    profile_files(settings).with_contents(ProfileFileKind::Config, text.unwrap_or_default()).build()
}

fn chain(settings: &Settings, files: ProfileFiles, region: &str) -> Result<CredentialsProviderChain, String> {
    let config = ProviderConfig::without_region()
        .with_region(Some(Region::new(region.to_owned())))
        .with_behavior_version(Some(BehaviorVersion::latest()));
    let mut profile = ProfileFileCredentialsProvider::builder().configure(&config).profile_files(files);
    if let Some(name) = &settings.profile {
        profile = profile.profile_name(name);
    }
    let chain = CredentialsProviderChain::first_try("profile", profile.build())
        .or_else("container", ecs::EcsCredentialsProvider::builder().configure(&config).build());
    if !settings.use_instance_metadata {
        return Ok(chain);
    }
    let mut client = imds::Client::builder().configure(&config);
    if let Some(endpoint) = &settings.metadata_endpoint {
        client = client.endpoint(endpoint).map_err(|_| "ec2_metadata_service_endpoint is not a URL")?;
    }
    if let Some(mode) = &settings.metadata_endpoint_mode {
        client =
            client.endpoint_mode(mode.parse().map_err(|_| "ec2_metadata_service_endpoint_mode must be IPv4 or IPv6")?);
    }
    let instance = imds::credentials::ImdsCredentialsProvider::builder().configure(&config).imds_client(client.build());
    Ok(chain.or_else("instance", instance.build()))
}

fn profile_files(settings: &Settings) -> file::Builder {
    let mut files = ProfileFiles::builder()
        .include_default_config_file(settings.config_files.is_empty())
        .include_default_credentials_file(settings.credentials_files.is_empty());
    for (kind, paths) in
        [(ProfileFileKind::Config, &settings.config_files), (ProfileFileKind::Credentials, &settings.credentials_files)]
    {
        for path in paths {
            files = files.with_file(kind, expand_home(path));
        }
    }
    files
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime.map_err(|error| with_causes(&error))?.block_on(work))
}

#[cfg(test)]
mod tests {
    use orogen_value::Value;

    use super::*;
    use crate::arguments::Arguments;

    #[test]
    fn a_profile_names_endpoints_for_one_service_or_for_all() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "[profile lab]\nendpoint_url = http://all\nservices = own\n[services own]\ns3 =\n  endpoint_url = http://s3\n";
        std::fs::write(&file, text).unwrap();
        let files = Value::tuple(vec![Value::string(file.path().to_str().unwrap())]);
        let config = Value::object([("profile".into(), Value::string("lab")), ("shared_config_files".into(), files)]);
        let settings = Settings::read(Arguments(&config)).unwrap();
        assert_eq!(profile_endpoint(&settings, "s3").as_deref(), Some("http://s3"));
        assert_eq!(profile_endpoint(&settings, "dynamodb").as_deref(), Some("http://all"));
    }
}
