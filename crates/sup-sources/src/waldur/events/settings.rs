//! The keys of `[source]` for Waldur's events.

use sup_config::{ConfigError, Lazy, show_redacted};
use sup_net::http::HttpUrl;

/// Where Waldur's own deployments pass RabbitMQ's Web STOMP on.
const PATH: &str = "/rmqws-stomp";

sup_config::keys! {
    pub struct EventKeys {
        /// With `false`, `sync --watch` only polls, and registers for no
        /// [events](../guides/waldur.md#events).
        /// An older Waldur keeps an unused consumer until you delete it under `/api/event-consumers/`.
        events: bool = true,
        /// The WebSocket of Waldur's RabbitMQ. SUP uses the API's proxy and TLS settings, and sends
        /// the token as its password.
        /// Default: `/rmqws-stomp` on the host of `url`
        events_url: Lazy<SocketUrl>,
    }
}

struct SocketUrl(HttpUrl);

sup_config::from_text!(
    SocketUrl,
    "a URL in quotes that starts with wss:// or ws://",
    |text| {
        let url = match text.split_once("://")? {
            (scheme, rest) if scheme.eq_ignore_ascii_case("wss") => format!("https://{rest}"),
            (scheme, rest) if scheme.eq_ignore_ascii_case("ws") => format!("http://{rest}"),
            _ => text.into(),
        };
        let url = HttpUrl::parse(&url)?;
        show_redacted(url.redacted());
        Some(Self(url))
    }
);

impl EventKeys {
    /// `None` if events are turned off.
    pub fn broker(&self, api: &HttpUrl) -> Result<Option<HttpUrl>, ConfigError> {
        let url = match self.events_url.optional()? {
            Some(SocketUrl(url)) if api.is_https() && !url.is_https() && !url.is_loopback() => {
                let why = "would send the token in the clear. Use wss://";
                return Err(self.events_url.invalid(why));
            }
            Some(SocketUrl(url)) => Some(url),
            None => api.resolve(PATH),
        };
        Ok(url.filter(|_| self.events))
    }
}
