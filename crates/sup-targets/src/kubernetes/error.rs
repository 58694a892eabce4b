//! Why the API server was not brought in line, and what to do about it.

use std::time::Duration;

use sup_config::ConfigError;
use sup_net::http::HttpError;

#[derive(Debug, thiserror::Error)]
pub enum KubernetesError {
    #[error(transparent)]
    Http(HttpError),
    #[error("cannot write {0}: {1}")]
    Write(String, HttpError),
    #[error(
        "cannot write {0}: {1}. It needs get, create and update on that kind, and for a policy \
         also a ClusterRole with get on the configmaps named \"*\""
    )]
    Forbidden(String, HttpError),
    #[error("the reply about {0} is no Kubernetes object. Check [target.kubernetes] url")]
    NotAnObject(String),
    #[error(
        "{0} exists without SUP's label, so it is left alone. Delete it, or set \
         [target.kubernetes] name"
    )]
    Foreign(String),
    #[error(
        "{object} would pass the 1 MiB that Kubernetes allows, so pods with the user-id {left_out} \
         are denied. Narrow [target.kubernetes] account_groups or [access] login"
    )]
    Overfull { object: String, left_out: String },
    #[error(
        "not done after {}. Check the API server, or raise [target.kubernetes] deadline",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error(
        "the API server judges pods by old copies of the ConfigMaps, as it does once all policy \
         bindings have been deleted. Restart kube-apiserver"
    )]
    StaleParameters,
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("the cache is damaged: {0}")]
    Cache(#[from] sup_cache::Error),
}
