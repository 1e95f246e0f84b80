//! The profiles in the shared configuration and credentials files.

use std::collections::BTreeMap;

use super::Settings;
use super::ini::{self, Properties};
use crate::error::{BackendError, invalid};
use crate::files::resolve;

const DEFAULT: &str = "default";

/// A profile, an `sso-session` or a `services` section, merged from every file that has it.
pub struct Section {
    pub name: String,
    /// The file that gave its access key.
    pub file_of_keys: Option<String>,
    properties: Properties,
}

impl Section {
    /// An empty value counts as absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

pub struct Profiles {
    /// By kind and name.
    sections: BTreeMap<(String, String), Section>,
    /// `None` stands for the default profile, which then need not exist.
    selected: Option<String>,
    /// By the argument or `AWS_PROFILE`. The peers then want it to exist, even if nothing in it is used.
    is_required: bool,
    /// A file that cannot be read matters only once credentials are to come from the files.
    unreadable: Option<BackendError>,
}

impl Profiles {
    /// A file that is not there is passed over, and a later file wins over an earlier one.
    pub fn load(settings: &Settings) -> Self {
        let variable = |name| settings.env.var(name);
        let older = variable("AWS_DEFAULT_PROFILE").filter(|name| *name != DEFAULT);
        let required = settings.profile.as_deref().or(variable("AWS_PROFILE"));
        let (selected, is_required) = (required.or(older).map(str::to_owned), required.is_some());
        let mut profiles = Self { sections: BTreeMap::new(), selected, is_required, unreadable: None };
        for path in &settings.config_files {
            let sections = profiles.read(settings, path);
            profiles.add_configuration(path, sections);
        }
        for path in &settings.credentials_files {
            for (name, properties) in profiles.read(settings, path) {
                profiles.add(path, "profile", &name, properties);
            }
        }
        profiles
    }

    fn read(&mut self, settings: &Settings, path: &str) -> BTreeMap<String, Properties> {
        let file = resolve(&settings.env, path);
        match std::fs::read(&file) {
            // This obeys a byte-order mark, and lets a comment be in any encoding.
            Ok(bytes) => return ini::parse(&encoding_rs::UTF_8.decode(&bytes).0),
            Err(error) if file.exists() => self.unreadable = Some(invalid(format!("{path} cannot be read ({error})"))),
            Err(_) => {}
        }
        BTreeMap::new()
    }

    fn add_configuration(&mut self, path: &str, sections: BTreeMap<String, Properties>) {
        let has_long_default = sections.keys().any(|heading| heading.split_whitespace().eq(["profile", DEFAULT]));
        for (heading, properties) in sections {
            match heading.split_once([' ', '\t']) {
                Some((kind, name)) => self.add(path, kind, ini::unquoted(name.trim()), properties),
                None if heading == DEFAULT && !has_long_default => self.add(path, "profile", DEFAULT, properties),
                None => {}
            }
        }
    }

    fn add(&mut self, path: &str, kind: &str, name: &str, properties: Properties) {
        let empty = Section { name: name.to_owned(), file_of_keys: None, properties: Properties::new() };
        let section = self.sections.entry((kind.to_owned(), name.to_owned())).or_insert(empty);
        if properties.contains_key("aws_access_key_id") {
            section.file_of_keys = Some(path.to_owned());
        }
        section.properties.extend(properties);
    }

    pub fn section(&self, kind: &str, name: &str) -> Option<&Section> {
        self.sections.get(&(kind.to_owned(), name.to_owned()))
    }

    /// The profile to sign in with. `None` if none was asked for and there is no default one.
    pub fn selected(&self) -> Result<Option<&Section>, BackendError> {
        if let Some(error) = &self.unreadable {
            return Err(error.clone());
        }
        match &self.selected {
            Some(name) => self.named(name).map(Some),
            None => Ok(self.current()),
        }
    }

    /// Fails if the profile that was asked for does not exist.
    pub fn check_required(&self) -> Result<(), BackendError> {
        if self.is_required && self.current().is_none() {
            self.selected()?;
        }
        Ok(())
    }

    fn current(&self) -> Option<&Section> {
        self.section("profile", self.selected.as_deref().unwrap_or(DEFAULT))
    }

    /// A misspelt profile must not give way to the machine's own role.
    pub fn named(&self, name: &str) -> Result<&Section, BackendError> {
        self.section("profile", name).ok_or_else(|| invalid(format!("the AWS profile {name:?} does not exist")))
    }

    /// A property of the selected profile.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.current()?.get(name)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// That of the selected profile, or else of the nearest of its source profiles.
    pub fn region(&self) -> Option<&str> {
        let source = |profile: &&Section| self.section("profile", profile.get("source_profile")?);
        let sources = std::iter::successors(self.current(), source);
        // The sources may form a circle.
        sources.take(self.sections.len()).find_map(|profile| profile.get("region"))
    }

    /// The `endpoint_url` that the profile's `services` section gives a service, or else the profile's own.
    pub fn endpoint(&self, service: &str) -> Option<&str> {
        let services = self.get("services").and_then(|name| self.section("services", name));
        services.and_then(|section| section.get(&format!("{service}.endpoint_url"))).or(self.get("endpoint_url"))
    }
}
