//! The keys of `[source]` that every source over HTTP has: `proxy`, `ca_file`, `timeout`, `deadline`,
//! `retries`, `retry_delay` and `max_reply_size`.

use sup_config::{ConfigError, Section};
use sup_io::size::ByteSize;

use super::address::HttpUrl;
use super::retry::RetryPolicy;
use crate::time_limits::TimeLimits;
use crate::tls::Tls;

pub struct ClientSettings {
    pub limits: TimeLimits,
    pub(super) retry: RetryPolicy,
    pub max_reply_size: ByteSize,
    /// Carries every request, in place of what the environment names.
    pub(super) proxy: Option<HttpUrl>,
    /// Absent when every URL is plain http.
    pub(super) tls: Option<Tls>,
}

impl ClientSettings {
    /// The keys of `[source]` that `read` takes.
    pub const KEYS: &[&str] = &[
        "proxy",
        "ca_file",
        "client_cert_file",
        "client_key_file",
        "timeout",
        "deadline",
        "retries",
        "retry_delay",
        "max_reply_size",
    ];

    /// `urls` are those of all servers that will be asked.
    pub fn read<'u>(
        section: &Section<'_>,
        urls: impl IntoIterator<Item = &'u HttpUrl>,
        default_reply_size: ByteSize,
    ) -> Result<Self, ConfigError> {
        let uses_tls = urls.into_iter().any(HttpUrl::is_https);
        if !uses_tls && section.path("ca_file")?.is_some() {
            let why = "is set, but nothing would be encrypted. Use https://";
            return Err(section.invalid("ca_file", why));
        }
        Ok(Self {
            limits: TimeLimits::read(section)?,
            retry: RetryPolicy::read(section)?,
            max_reply_size: section.get_or("max_reply_size", default_reply_size.to_string())?,
            proxy: section.get("proxy")?,
            tls: uses_tls.then(|| Tls::read(section)).transpose()?,
        })
    }
}
