//! An HTTP client for sources and targets: it gives a whole reply, or says why not.

mod address;
mod client;
mod error;
mod pace;
mod request;
mod retry;
mod settings;
mod websocket;

pub use address::HttpUrl;
pub use client::{Client, Connections, Reply};
pub use error::HttpError;
pub use pace::Pace;
pub use request::{Credential, Request};
pub use settings::{ClientKeys, ClientSettings};
pub use websocket::{WebSocket, WebSocketError};
