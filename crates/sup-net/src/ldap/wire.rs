//! The socket to a server, in whole messages of bounded size.
//!
//! ldap3's own connection is not used: it buffers a reply of any size, recurses as deep as a
//! reply nests, panics on some, and copies each value twice.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, iter, thread};

use futures_util::FutureExt;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use sup_io::size::ByteSize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

use super::error::Fault;
use super::reply;
use super::uri::Uri;
use crate::tls::channel_binding;

const READ_SIZE: usize = 256 << 10;
/// A server sends each entry by itself. To be woken for each costs both ends more than the entry
/// does, so a long reply is left to gather between reads.
const BATCHING_DELAY: Duration = Duration::from_micros(100);
const PROMPT_WAITS: u64 = 2;

trait Socket: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

pub struct Wire {
    socket: Box<dyn Socket>,
    /// Which of the servers behind a name this is.
    pub peer: String,
    /// Once it is encrypted.
    pub channel_binding: Option<Vec<u8>>,
    buffer: Vec<u8>,
    /// Where the next message starts in `buffer`.
    start: usize,
    /// How often it has run out of bytes since the last request.
    waits: u64,
    timeout: Duration,
    pub max_size: ByteSize,
}

impl Wire {
    pub async fn connect(uri: &Uri, timeout: Duration, max_size: ByteSize) -> Result<Self, Fault> {
        let url = &uri.url;
        let unreachable = |cause: io::Error| Fault::Unreachable(cause.to_string());
        let (socket, peer): (Box<dyn Socket>, &dyn fmt::Display);
        let address;
        if url.scheme() == "ldapi" {
            let path = percent_decode_str(uri.host()).decode_utf8_lossy();
            (socket, peer) = (
                Box::new(UnixStream::connect(&*path).await.map_err(unreachable)?),
                url,
            );
        } else {
            let port = url
                .port()
                .unwrap_or(if url.scheme() == "ldaps" { 636 } else { 389 });
            let tcp = match uri.known_address() {
                Some(known) => TcpStream::connect(known).await,
                None => TcpStream::connect((uri.host(), port)).await,
            };
            let tcp = tcp.map_err(unreachable)?;
            address = tcp
                .set_nodelay(true)
                .and_then(|()| tcp.peer_addr())
                .map_err(unreachable)?;
            uri.note_address(address);
            (socket, peer) = (Box::new(tcp), &address);
        }
        Ok(Self {
            socket,
            peer: peer.to_string(),
            channel_binding: None,
            buffer: Vec::new(),
            start: 0,
            waits: 0,
            timeout,
            max_size,
        })
    }

    pub async fn encrypted(self, uri: &Uri, tls: &Arc<ClientConfig>) -> Result<Self, Fault> {
        // Anyone on the way could have sent it, and it would pass for encrypted.
        if self.start < self.buffer.len() {
            return Err(Fault::Garbled);
        }
        let name = ServerName::try_from(uri.host().to_owned()).map_err(|_| Fault::NoTlsName)?;
        let handshake = TlsConnector::from(tls.clone()).connect(name, self.socket);
        let socket = Box::new(handshake.await.map_err(Fault::of_handshake)?);
        let chain = socket.get_ref().1.peer_certificates().unwrap_or_default();
        let channel_binding = chain.first().map(|it| channel_binding(it));
        Ok(Self {
            socket,
            channel_binding,
            ..self
        })
    }

    pub async fn send(&mut self, message: &[u8]) -> Result<(), Fault> {
        self.waits = 0;
        let send = async {
            self.socket.write_all(message).await?;
            self.socket.flush().await
        };
        (within(self.timeout, send).await?).map_err(Fault::of_socket)
    }

    pub async fn receive(&mut self) -> Result<&[u8], Fault> {
        self.refill().await?;
        self.take_message()
    }

    /// Waits until `at_hand` gives a message. `false` if it did already.
    pub async fn refill(&mut self) -> Result<bool, Fault> {
        let is_empty = self.next_message()?.is_none();
        if is_empty {
            // For all of it, or a server that drips would never give way to the next.
            within(self.timeout, self.await_message()).await??;
        }
        Ok(is_empty)
    }

    /// The whole messages that have come, and have not been received yet.
    pub fn at_hand(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.buffer[self.start..];
        iter::from_fn(move || rest.split_off(..reply::message_length(rest).ok()??))
    }

    /// For a message that need never come. It may be given up at any point, and nothing is lost.
    pub async fn receive_unasked(&mut self) -> Result<&[u8], Fault> {
        self.await_message().await?;
        self.take_message()
    }

    async fn await_message(&mut self) -> Result<(), Fault> {
        while self.next_message()?.is_none() {
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.buffer.reserve(READ_SIZE);
            if self.read().await.map_err(Fault::of_socket)? == 0 {
                return Err(Fault::Cut);
            }
        }
        Ok(())
    }

    async fn read(&mut self) -> io::Result<usize> {
        if let Some(read) = self.socket.read_buf(&mut self.buffer).now_or_never() {
            return read;
        }
        self.waits += 1;
        if self.waits > PROMPT_WAITS {
            // Tokio's timer is too coarse, and this task is the only one.
            thread::sleep(BATCHING_DELAY);
        }
        self.socket.read_buf(&mut self.buffer).await
    }

    /// The limit is applied to the length that it claims, before it has come.
    fn next_message(&self) -> Result<Option<Range<usize>>, Fault> {
        let Some(length) = reply::message_length(&self.buffer[self.start..])? else {
            return Ok(None);
        };
        if length > self.max_size.bytes() {
            return Err(Fault::TooLarge(self.max_size));
        }
        let message = self.start..self.start + length;
        Ok((message.end <= self.buffer.len()).then_some(message))
    }

    /// The first of those at hand.
    pub fn take_message(&mut self) -> Result<&[u8], Fault> {
        let Some(message) = self.next_message()? else {
            return Err(Fault::Garbled);
        };
        self.start = message.end;
        Ok(&self.buffer[message])
    }
}

async fn within<T>(timeout: Duration, step: impl Future<Output = T>) -> Result<T, Fault> {
    let outcome = tokio::time::timeout(timeout, step).await;
    outcome.map_err(|_| Fault::Silent(timeout))
}
