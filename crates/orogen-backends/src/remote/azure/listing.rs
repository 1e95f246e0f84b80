//! What a container lists, and the history of a blob that its versions and snapshots make up.

use jiff::Timestamp;
use orogen_state::Version;
use serde::Deserialize;

use crate::remote::encoding::escape;

/// Names the blob itself, where versioning is off.
const CURRENT: &str = "current";
const SNAPSHOT: &str = "snapshot-";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Page {
    pub blobs: Entries,
    pub next_marker: Option<String>,
}

#[derive(Deserialize)]
pub struct Entries {
    #[serde(default, rename = "Blob")]
    pub list: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Entry {
    pub name: String,
    snapshot: Option<String>,
    version_id: Option<String>,
    #[serde(default)]
    properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    modified: String,
    #[serde(rename = "Content-Length")]
    length: u64,
    #[serde(rename = "Content-MD5")]
    digest: String,
}

impl Entry {
    /// With the time that orders it among the others. The blob itself comes last.
    fn as_version(&self) -> Option<(Timestamp, Version)> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let written = jiff::fmt::rfc2822::parse(&self.properties.modified).ok()?.timestamp();
        Some(match (given(&self.snapshot), given(&self.version_id)) {
            (Some(time), _) => (time.parse().ok()?, Version { id: format!("{SNAPSHOT}{time}"), written }),
            (None, Some(id)) => (id.parse().ok()?, Version { id, written }),
            (None, None) => (Timestamp::MAX, Version { id: CURRENT.into(), written }),
        })
    }
}

/// The contents that one blob has had, newest first. `None` if an entry's time cannot be read.
///
/// Each lock changes the blob's metadata, which makes a version too, and the first lock creates the blob empty.
pub fn history(entries: &[Entry]) -> Option<Vec<Version>> {
    let mut versions = Vec::new();
    for entry in entries.iter().filter(|entry| entry.properties.length > 0) {
        let (order, version) = entry.as_version()?;
        versions.push((order, version, entry.properties.digest.as_str()));
    }
    versions.sort_by_key(|(order, ..)| *order);
    versions.dedup_by(|(.., later), (.., earlier)| later == earlier && !later.is_empty());
    Some(versions.into_iter().rev().map(|(_, version, _)| version).collect())
}

/// The query that selects one of those.
pub fn selector(id: &str) -> String {
    match id.strip_prefix(SNAPSHOT) {
        Some(time) => format!("?snapshot={}", escape(time)),
        None if id == CURRENT => String::new(),
        None => format!("?versionid={}", escape(id)),
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    #[test]
    fn a_history_has_each_content_once_and_no_empty_blob() {
        let blob = |element: &str, second: u32, length: u32, digest: &str| {
            format!(
                "<Blob><Name>s</Name><{element}>2026-01-05T10:00:0{second}.0000001Z</{element}><Properties>\
                 <Last-Modified>Mon, 05 Jan 2026 10:00:0{second} GMT</Last-Modified>\
                 <Content-Length>{length}</Content-Length><Content-MD5>{digest}</Content-MD5></Properties></Blob>"
            )
        };
        let blobs = [
            blob("Snapshot", 1, 9, "first"),
            blob("VersionId", 0, 0, "empty"),
            blob("VersionId", 2, 9, "first"),
            blob("VersionId", 3, 9, "second"),
            blob("VersionId", 4, 9, "second"),
            blob("VersionId", 5, 9, "first"),
        ];
        let text = format!("<EnumerationResults><Blobs>{}</Blobs><NextMarker/></EnumerationResults>", blobs.concat());
        let page: Page = quick_xml::de::from_str(&text).unwrap();
        let queries: Vec<_> = history(&page.blobs.list).unwrap().iter().map(|version| selector(&version.id)).collect();
        let time = |second| format!("2026-01-05T10%3A00%3A0{second}.0000001Z");
        assert_eq!(
            queries,
            [format!("?versionid={}", time(5)), format!("?versionid={}", time(3)), format!("?snapshot={}", time(1))]
        );
    }
}
