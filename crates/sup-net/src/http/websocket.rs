//! A WebSocket. It begins as a request of the HTTP client, so it has that one's TLS and proxy.

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL,
    SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::{StatusCode, Upgraded};
use sup_io::size::ByteSize;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::address::HttpUrl;
use super::client::Client;
use super::error::HttpError;
use super::request::Request;

const READ_BUFFER_BYTES: usize = 8 << 10;

pub struct WebSocket(WebSocketStream<Upgraded>);

#[derive(Debug, thiserror::Error)]
pub enum WebSocketError {
    #[error(transparent)]
    Http(HttpError),
    #[error("the server answered {0}, and opened no WebSocket")]
    Refused(StatusCode),
    #[error("the server closed the connection")]
    Closed,
    #[error("the connection broke: {0}")]
    Broken(String),
}

impl From<Error> for WebSocketError {
    fn from(cause: Error) -> Self {
        Self::Broken(cause.to_string())
    }
}

impl WebSocket {
    /// `url` has `https` for `wss`. A message past `limit` breaks the connection.
    pub async fn open(
        client: &Client,
        url: &HttpUrl,
        protocol: &str,
        limit: ByteSize,
    ) -> Result<Self, WebSocketError> {
        let key = generate_key();
        let request = Request::get(url)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, &key)
            .header(SEC_WEBSOCKET_PROTOCOL, protocol);
        let response = client.begin(&request).await;
        let response = response.map_err(|it| WebSocketError::Http(HttpError::new(url, it, 1)))?;
        let (status, accept) = (response.status(), derive_accept_key(key.as_bytes()));
        let is_accepted =
            (response.headers().get(SEC_WEBSOCKET_ACCEPT)).is_some_and(|it| *it == *accept);
        if status != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
            return Err(WebSocketError::Refused(status));
        }
        let stream = response.upgrade().await;
        let stream = stream.map_err(|it| WebSocketError::Broken(it.without_url().to_string()))?;
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_frame_size(Some(limit.bytes()))
            .max_message_size(Some(limit.bytes()));
        let socket = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config));
        Ok(Self(socket.await))
    }

    pub async fn send(&mut self, text: &str) -> Result<(), WebSocketError> {
        Ok(self.0.send(Message::text(text)).await?)
    }

    /// Adds the next message to `received`. Nothing is lost if it is cancelled.
    pub async fn receive(&mut self, received: &mut Vec<u8>) -> Result<(), WebSocketError> {
        loop {
            match self.0.next().await.transpose()? {
                None | Some(Message::Close(_)) => return Err(WebSocketError::Closed),
                Some(message @ (Message::Text(_) | Message::Binary(_))) => {
                    received.extend_from_slice(&message.into_data());
                    return Ok(());
                }
                Some(_) => {}
            }
        }
    }
}
