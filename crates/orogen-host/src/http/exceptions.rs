//! The hosts that are reached without a proxy: `NO_PROXY`, as the peers read it.
//!
//! The HTTP library's own reading has no ports, and takes `.example.com` to cover `example.com`.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

/// Whether the URL is on loopback, or an entry of the list covers it. An entry that makes no sense covers nothing.
pub(super) fn is_excepted(list: &str, url: &Url) -> bool {
    let Some(host) = url.host() else { return false };
    let address = match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(IpAddr::V4(address)),
        Host::Ipv6(address) => Some(address.to_canonical()),
    };
    if host == Host::Domain("localhost") || address.is_some_and(|address| address.is_loopback()) {
        return true;
    }
    list.split(',').map(str::trim).any(|entry| {
        if entry == "*" {
            return true;
        }
        let (pattern, port) = split_port(entry);
        if port.is_some_and(|port| port.parse().ok() != url.port_or_known_default()) {
            return false;
        }
        match address {
            Some(address) => covers_address(pattern, address),
            None => covers_name(pattern, url.domain().unwrap_or_default()),
        }
    })
}

/// An IPv6 address has a port only if it is in brackets.
fn split_port(entry: &str) -> (&str, Option<&str>) {
    match entry.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (entry, None),
    }
}

fn covers_address(pattern: &str, address: IpAddr) -> bool {
    match pattern.parse::<IpNet>() {
        Ok(network) => network.contains(&address),
        Err(_) => pattern.trim_matches(['[', ']']).parse().is_ok_and(|listed: IpAddr| listed.to_canonical() == address),
    }
}

/// A domain covers itself and all below it. After `.` or `*.`, it covers only what is below it.
fn covers_name(pattern: &str, name: &str) -> bool {
    let parent = pattern.strip_prefix("*.").or_else(|| pattern.strip_prefix('.'));
    let Ok(Host::Domain(domain)) = Host::parse(parent.unwrap_or(pattern)) else { return false };
    match name.strip_suffix(&domain) {
        Some("") => parent.is_none(),
        Some(labels) => labels.ends_with('.'),
        None => false,
    }
}
