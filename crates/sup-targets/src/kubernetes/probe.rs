//! Finds out whether the API server's policies see the ConfigMaps as they are.
//!
//! Once no bound policy takes ConfigMaps as parameters, kube-apiserver stops watching them until it
//! is restarted, and later policies judge by its old copies: a leaver would stay in, unnoticed. So
//! one more ConfigMap holds a checksum of the shards, and one more policy denies a dry run on it
//! unless its own copy agrees. That policy also keeps the watch alive if the other is deleted.

use std::time::Duration;

use serde_json::json;
use sup_net::backoff::Backoff;

use super::api::Api;
use super::error::KubernetesError;
use super::objects::{self, Address, Object};
use super::policy::namespace_selector;
use super::settings::{DnsLabel, Settings};

/// Only the dry run carries it, so no real write is ever denied.
const LABEL: &str = "sup-builder/probe";
/// A healthy watch lags a little, too.
const PAUSE: Duration = Duration::from_millis(250);
const RETRIES: u32 = 11;

fn address(settings: &Settings, namespace: &DnsLabel) -> Address {
    Address::of_config_map(namespace, format!("{}-probe", settings.name))
}

pub fn objects(settings: &Settings, namespace: &DnsLabel, checksum: u32) -> [Object; 3] {
    let address = address(settings, namespace);
    let name = address.name.clone();
    let mut constraints = objects::matching(json!({}));
    constraints["objectSelector"] = json!({"matchLabels": {LABEL: settings.name}});
    constraints["resourceRules"] = json!([{
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["UPDATE"],
        "resources": ["configmaps"],
        "scope": "Namespaced",
    }]);
    let policy = json!({
        "failurePolicy": "Fail",
        "paramKind": objects::parameter_kind(),
        "matchConstraints": constraints,
        "validations": [{"expression": "params.data == object.data"}],
    });
    let parameters = objects::reference(namespace, &name);
    [
        Object::config_map(address, json!({"checksum": format!("{checksum:08x}")})),
        Object::policy(&name, policy),
        Object::binding(
            &name,
            &name,
            namespace_selector("In", json!([namespace])),
            Some(parameters),
        ),
    ]
}

pub async fn check(
    settings: &Settings,
    namespace: &DnsLabel,
    api: &Api,
) -> Result<(), KubernetesError> {
    let address = address(settings, namespace);
    let live = api.get(&address).await?;
    let Some(mut object) = live.filter(|it| objects::is_own(settings, it)) else {
        return Ok(());
    };
    object["metadata"]["labels"][LABEL] = json!(settings.name);
    let attempt = || async {
        let is_admitted = api.would_admit(&address, &object).await?;
        (is_admitted.then_some(())).ok_or(KubernetesError::StaleParameters)
    };
    let is_stale = |error: &_| matches!(error, KubernetesError::StaleParameters);
    let backoff = Backoff::constant(PAUSE).at_most(RETRIES);
    backoff.retry(attempt, is_stale, |_, _| ()).await
}
