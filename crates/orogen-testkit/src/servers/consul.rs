//! A real Consul agent, in its development mode.

use rustix::process::Signal;
use serde_json::json;

use super::client::{client, fetch};
use super::process::Process;
use crate::{Sandbox, free_port, require_tool};

pub struct Consul {
    pub url: String,
    _process: Process,
    _files: Sandbox,
}

impl Consul {
    pub fn start() -> Option<Consul> {
        let (files, port) = (Sandbox::new(require_tool("consul")?), free_port());
        let settings = json!({
            "disable_update_check": true,
            "disable_anonymous_signature": true,
            "ports": { "http": port, "server": free_port(), "serf_lan": free_port(), "serf_wan": -1, "dns": -1, "grpc": -1 },
        });
        files.write("agent.json", settings.to_string());
        let mut command = files.tool(&[
            "agent",
            "-dev",
            "-node=test",
            "-bind=127.0.0.1",
            "-client=127.0.0.1",
            "-config-file=agent.json",
        ]);
        let (url, client) = (format!("http://127.0.0.1:{port}"), client());
        // A session needs the node to have passed its first health check.
        let is_ready = || fetch(client.put(format!("{url}/v1/session/create"))).is_some();
        Some(Consul { _process: Process::start(&files, &mut command, Signal::KILL, is_ready), url, _files: files })
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let answer = fetch(client().get(format!("{}/v1/kv/{prefix}?keys", self.url)));
        answer.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}
