//! The keys of `[source]` that only `serve` uses.

use std::net::SocketAddr;

use sup_config::{ConfigError, FilePath, Lazy, Secret, SecretKeys, Size};
use sup_io::size::ByteSize;
use sup_net::tls::Identity;

sup_config::keys! {
    pub struct ServerKeys {
        /// Where `sup-builder serve` listens.
        listen: Lazy<Address> = "127.0.0.1:8643",
        /// One or two bearer tokens, one to a line, of at least 16 characters. SUP reads the file
        /// for each request. To rotate the token, add a line, change the provider's token, and
        /// remove the old line.
        /// Default: required
        token: SecretKeys as secret,
        /// The server's certificate chain, in PEM form. SUP takes up a renewed certificate and key
        /// within 10 seconds.
        tls_cert_file: Lazy<FilePath>,
        /// The certificate's private key, in PEM form.
        tls_key_file: Lazy<FilePath>,
        /// Allows an address other than loopback without TLS, as behind a proxy.
        allow_plain_http: bool = false,
        /// The largest body of a request. See [limits](limits.md).
        max_request_size: Size = "16 MiB",
    }
}

struct Address(SocketAddr);

sup_config::from_text!(
    Address,
    "an IP address and a port, such as \"127.0.0.1:8643\"",
    |text| text.parse().ok().map(Self)
);

#[derive(Clone)]
pub struct Settings {
    pub(super) listen: SocketAddr,
    pub(super) tokens: Secret,
    pub(super) identity: Option<Identity>,
    /// Okta sends a group's whole list of members, at about 100 bytes each.
    pub(super) max_request_size: ByteSize,
}

impl Settings {
    pub fn new(keys: &ServerKeys) -> Result<Self, ConfigError> {
        let Address(listen) = keys.listen.get()?;
        let identity = Identity::new(&keys.tls_cert_file, &keys.tls_key_file)?;
        let is_local = listen.ip().to_canonical().is_loopback();
        if identity.is_none() && !keys.allow_plain_http && !is_local {
            return Err(keys.listen.invalid(
                "is not a loopback address, so tokens would cross the network in the clear. Set \
                 tls_cert_file and tls_key_file, or allow_plain_http = true behind a proxy",
            ));
        }
        Ok(Self {
            listen,
            tokens: keys
                .token
                .require("a file that holds the provider's bearer token")?,
            identity,
            max_request_size: keys.max_request_size.0,
        })
    }
}
