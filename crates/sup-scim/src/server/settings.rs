//! The keys of `[source]` that only `serve` uses.

use std::net::SocketAddr;

use sup_config::{ConfigError, Secret, Section};
use sup_io::size::ByteSize;
use sup_net::tls::{Identity, SERVER_IDENTITY};

#[derive(Clone)]
pub struct Settings {
    pub(super) listen: SocketAddr,
    pub(super) tokens: Secret,
    pub(super) identity: Option<Identity>,
    /// Okta sends a group's whole list of members, at about 100 bytes each.
    pub(super) max_request_size: ByteSize,
}

impl Settings {
    pub const KEYS: &[&str] = &[
        "listen",
        "token_file",
        "token_env",
        "tls_cert_file",
        "tls_key_file",
        "allow_plain_http",
        "max_request_size",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let listen: SocketAddr = section.get_or("listen", "127.0.0.1:8643")?;
        let identity = Identity::read(section, SERVER_IDENTITY)?;
        let allows_plain: bool = section.get_or("allow_plain_http", false)?;
        if identity.is_none() && !allows_plain && !listen.ip().to_canonical().is_loopback() {
            return Err(section.invalid(
                "listen",
                "is not a loopback address, so tokens would cross the network in the clear. Set \
                 tls_cert_file and tls_key_file, or allow_plain_http = true behind a proxy",
            ));
        }
        let tokens = Secret::read(section, "token")?.ok_or_else(|| {
            section.missing(
                "token_file",
                "a file that holds the provider's bearer token",
            )
        })?;
        Ok(Self {
            listen,
            tokens,
            identity,
            max_request_size: section.get_or("max_request_size", "16 MiB")?,
        })
    }
}
