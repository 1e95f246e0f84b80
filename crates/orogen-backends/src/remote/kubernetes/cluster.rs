//! The objects of one namespace, through the Kubernetes API.

use orogen_host::http::Method;
use orogen_state::{Error, Result};
use serde_json::{Value, json};

use super::Labels;
use super::connection::Connection;
use crate::http;
use crate::remote::encoding::escape;
use crate::remote::{failure, refused, store_error};

const PAGE_SIZE: &str = "100";

/// A type of object.
pub struct Resource {
    api: &'static str,
    plural: &'static str,
    version: &'static str,
    kind: &'static str,
}

pub const SECRETS: Resource = Resource { api: "api", plural: "secrets", version: "v1", kind: "Secret" };
pub const LEASES: Resource =
    Resource { api: "apis", plural: "leases", version: "coordination.k8s.io/v1", kind: "Lease" };

pub struct Cluster {
    pub connection: Connection,
    pub namespace: String,
}

impl Cluster {
    /// Names an object in messages.
    pub fn locate(&self, resource: &Resource, name: &str) -> String {
        format!("{}/{name} in the namespace {} of {}", resource.plural, self.namespace, self.connection.server)
    }

    /// `name` is empty for the collection. `None` if the named object is not there.
    fn call(
        &self,
        method: Method,
        resource: &Resource,
        name: &str,
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Option<Value>> {
        let place = self.locate(resource, name);
        let Resource { api, version, plural, .. } = resource;
        let (server, namespace) = (&self.connection.server, escape(&self.namespace));
        let url = format!("{server}/{api}/{version}/namespaces/{namespace}/{plural}/{}", escape(name));
        let sent = self.connection.send(|client| {
            let request = client.request(method.clone(), url.trim_end_matches('/')).query(query);
            match body {
                Some(body) => request.json(body),
                None => request,
            }
        });
        let response = sent.map_err(|cause| store_error("use", &place, cause))?;
        match response.status.as_u16() {
            200..300 => http::json(&response).map(Some).map_err(|cause| failure("use", &place, cause)),
            404 if !name.is_empty() => Ok(None),
            409 => Err(Error::Conflict),
            _ => {
                let status = http::json::<Value>(&response).unwrap_or_default();
                let reason = status["message"].as_str().unwrap_or("no reason given");
                Err(refused(&response, "use", &place, format!("{}: {reason}", response.status)))
            }
        }
    }

    pub fn get(&self, resource: &Resource, name: &str) -> Result<Option<Value>> {
        self.call(Method::GET, resource, name, &[], None)
    }

    pub fn delete(&self, resource: &Resource, name: &str) -> Result<()> {
        self.call(Method::DELETE, resource, name, &[], None).map(drop)
    }

    pub fn list(&self, resource: &Resource, selector: &str) -> Result<Vec<Value>> {
        let (mut objects, mut position) = (Vec::new(), String::new());
        loop {
            let query = [("labelSelector", selector), ("limit", PAGE_SIZE), ("continue", &position)];
            let mut page = self.call(Method::GET, resource, "", &query, None)?.unwrap_or_default();
            objects.append(page.get_mut("items").and_then(Value::as_array_mut).unwrap_or(&mut Vec::new()));
            position = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
            if position.is_empty() {
                return Ok(objects);
            }
        }
    }

    /// Creates an object, or replaces it provided that it is still at its `resourceVersion`. Gives the new version.
    pub fn save(&self, resource: &Resource, object: &Value) -> Result<String> {
        let saved = match version_of(object) {
            Some(_) => self.call(Method::PUT, resource, name_of(object), &[], Some(object))?,
            None => self.call(Method::POST, resource, "", &[], Some(object))?,
        };
        saved.as_ref().and_then(version_of).map(str::to_owned).ok_or(Error::Conflict)
    }
}

impl Resource {
    /// The object that was found, or else a new one, with these labels added and one annotation set or removed.
    pub fn prepare(
        &self,
        found: Option<Value>,
        name: &str,
        labels: &Labels,
        annotation: (&str, Option<&str>),
    ) -> Value {
        let mut object = found.filter(|object| object["metadata"].is_object()).unwrap_or_else(|| json!({}));
        let strings =
            |field: &str| serde_json::from_value::<Labels>(object["metadata"][field].clone()).unwrap_or_default();
        let (mut all_labels, mut annotations) = (strings("labels"), strings("annotations"));
        all_labels.extend(labels.clone());
        match annotation {
            (key, Some(text)) => annotations.insert(key.into(), text.into()),
            (key, None) => annotations.remove(key),
        };
        object["apiVersion"] = json!(self.version);
        object["kind"] = json!(self.kind);
        object["metadata"]["name"] = json!(name);
        object["metadata"]["labels"] = json!(all_labels);
        object["metadata"]["annotations"] = json!(annotations);
        object
    }
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn version_of(object: &Value) -> Option<&str> {
    object["metadata"]["resourceVersion"].as_str()
}
