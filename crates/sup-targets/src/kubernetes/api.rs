//! The requests that the API server gets.

use reqwest::{Method, StatusCode};
use serde_json::Value;
use sup_net::NetError;
use sup_net::http::{Client, Credential, HttpError, HttpUrl, Request};

use super::connection::Connection;
use super::error::KubernetesError;
use super::objects::Address;

const SECTION: &str = "target.kubernetes";

const JSON: &str = "application/json";

pub struct Api {
    url: HttpUrl,
    token: Option<Credential>,
    client: Client,
}

impl Api {
    pub fn new(connection: &Connection, client: Client) -> Result<Self, NetError> {
        Ok(Self {
            url: connection.url()?,
            token: connection.token()?,
            client,
        })
    }

    pub async fn get(&self, address: &Address) -> Result<Option<Value>, KubernetesError> {
        let url = self.url.below(&address.collection).child(&address.name);
        let body = match self.send(Request::get(&url)).await {
            Ok(body) => body,
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => return Ok(None),
            Err(error) => return Err(KubernetesError::Http(error)),
        };
        match serde_json::from_slice::<Value>(&body) {
            Ok(object) if object["kind"] == address.kind => Ok(Some(object)),
            _ => Err(KubernetesError::NotAnObject(address.to_string())),
        }
    }

    /// An object that was read carries its resourceVersion, so a change made since is not lost.
    pub async fn write(
        &self,
        address: &Address,
        object: &Value,
        is_new: bool,
    ) -> Result<(), KubernetesError> {
        let collection = self.url.below(&address.collection);
        let (method, url) = match is_new {
            true => (Method::POST, collection),
            false => (Method::PUT, collection.child(&address.name)),
        };
        let body = object.to_string();
        let request = Request::new(method, &url).body(JSON, body.as_bytes());
        let Err(error) = self.send(request).await else {
            return Ok(());
        };
        // The check that a policy's author may read its parameters fails as "invalid".
        let is_forbidden = error.status() == Some(StatusCode::FORBIDDEN)
            || error.to_string().contains("paramKind: Forbidden");
        Err(match is_forbidden {
            true => KubernetesError::Forbidden(address.to_string(), error),
            false => KubernetesError::Write(address.to_string(), error),
        })
    }

    /// Whether the policies pass this update, which is not made.
    pub async fn would_admit(
        &self,
        address: &Address,
        object: &Value,
    ) -> Result<bool, KubernetesError> {
        let url = self.url.below(&address.collection).child(&address.name);
        let (url, body) = (url.with_parameter("dryRun", "All"), object.to_string());
        let request = Request::new(Method::PUT, &url).body(JSON, body.as_bytes());
        match self.send(request).await {
            Ok(_) => Ok(true),
            Err(error) if error.to_string().contains("ValidatingAdmissionPolicy") => Ok(false),
            Err(error) => Err(KubernetesError::Http(error)),
        }
    }

    async fn send(&self, request: Request<'_>) -> Result<Vec<u8>, HttpError> {
        let request = request.accept(JSON).bearer(self.token.as_ref());
        let reply = self.client.exchange(&request).await;
        Ok(reply.map_err(|error| error.in_section(SECTION))?.body)
    }
}
