//! The settings of everything that speaks HTTP.

use std::sync::Arc;

use sup_config::{ConfigError, Lazy, Size, Time};
use sup_io::size::ByteSize;

use super::address::HttpUrl;
use super::pace::Pace;
use super::retry::RetryPolicy;
use crate::time_limits::{TimeLimitKeys, TimeLimits};
use crate::tls::{Tls, TlsKeys};

sup_config::keys! {
    /// HTTP keys
    pub struct ClientKeys {
        /// The URL of a proxy that carries every request.
        /// A proxy from the environment is not used for loopback addresses, or for hosts in `no_proxy`.
        /// Default: from `https_proxy` and the like
        proxy: Option<HttpUrl>,
        tls: TlsKeys as group,
        limits: TimeLimitKeys as group,
        /// How many more times SUP tries a request that failed in a way that may pass. Unless
        /// it is set, a request that is over Google's quota gets 7, from twice `retry_delay` on.
        retries: Lazy<u32> = 4,
        /// The wait before the first retry. Each later wait is twice as long, up to 30 seconds.
        retry_delay: Time = "500ms",
        /// The largest reply or map that SUP accepts, once it is unpacked.
        /// Default: `"256MiB"`; for SCIM, Google and Waldur `"64MiB"`; for Kubernetes `"16MiB"`
        max_reply_size: Lazy<Size>,
    }
}

impl ClientKeys {
    pub(crate) fn says_whom_to_trust(&self) -> bool {
        self.tls.trust_key().is_some()
    }

    pub fn with_default_ca_file(mut self, path: &str) -> Self {
        if !self.says_whom_to_trust() {
            self.tls.ca_file = self.tls.ca_file.with_default(Some(path));
        }
        self
    }
}

pub struct ClientSettings {
    pub limits: TimeLimits,
    pub(super) retry: RetryPolicy,
    /// For a request that meets a rate limit.
    pub(super) retry_when_limited: RetryPolicy,
    /// It outlasts a client, so that a second read knows what the first has used.
    pub(super) pace: Option<Arc<Pace>>,
    pub max_reply_size: ByteSize,
    /// Carries every request, in place of what the environment names.
    pub(super) proxy: Option<HttpUrl>,
    /// Absent when every URL is plain http.
    pub(super) tls: Option<Tls>,
    pub(super) unpacks: bool,
}

impl ClientSettings {
    /// `urls` are those of all servers that will be asked.
    pub fn new<'u>(
        keys: ClientKeys,
        urls: impl IntoIterator<Item = &'u HttpUrl>,
        default_reply_size: ByteSize,
    ) -> Result<Self, ConfigError> {
        let uses_tls = urls.into_iter().any(HttpUrl::is_https);
        Self::with_or_without_tls(keys, uses_tls, default_reply_size)
    }

    /// For a server that allows so many requests a minute.
    pub fn paced<'u>(
        keys: ClientKeys,
        urls: impl IntoIterator<Item = &'u HttpUrl>,
        default_reply_size: ByteSize,
        pace: Arc<Pace>,
    ) -> Result<Self, ConfigError> {
        let retries = keys.retries.with_default(None::<u32>);
        let mut settings = Self::new(keys, urls, default_reply_size)?;
        if !retries.is_set() {
            retries.or_imply(settings.retry.retries)?;
            settings.retry_when_limited = settings.retry.outlasting_a_quota();
        }
        settings.pace = Some(pace);
        Ok(settings)
    }

    pub(crate) fn with_or_without_tls(
        keys: ClientKeys,
        uses_tls: bool,
        default_reply_size: ByteSize,
    ) -> Result<Self, ConfigError> {
        if let Some(key) = keys.tls.trust_key().filter(|_| !uses_tls) {
            return Err(key.invalid("is set, but nothing would be encrypted. Use https://"));
        }
        let retry = RetryPolicy::new(keys.retries.get()?, keys.retry_delay.0);
        Ok(Self {
            limits: TimeLimits::new(&keys.limits),
            retry,
            retry_when_limited: retry,
            pace: None,
            max_reply_size: keys.max_reply_size.or(default_reply_size.to_string())?.0,
            proxy: keys.proxy,
            tls: uses_tls.then(|| Tls::new(&keys.tls)).transpose()?,
            unpacks: true,
        })
    }

    /// Replies keep their `Content-Encoding`, and none is asked for.
    pub fn leaving_packed(mut self) -> Self {
        self.unpacks = false;
        self
    }
}
