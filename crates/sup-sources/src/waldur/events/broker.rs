//! The STOMP session with Waldur's RabbitMQ.

use std::time::Duration;

use serde::Deserialize;
use sup_config::Revealed;
use sup_io::text::{Printable, is_made_of, lossy};
use sup_net::http::{Client, HttpUrl, WebSocket, WebSocketError};
use tokio::time::{Instant, timeout_at};
use zeroize::Zeroizing;

use super::frame::{self, Frame, FrameError};

/// In the time of so many heart-beats, one must come.
const BEATS_MISSED: u32 = 3;
/// RabbitMQ counts whole seconds, and it and nginx close a WebSocket that is idle for a minute.
const SHORTEST_BEAT: Duration = Duration::from_secs(1);
const LONGEST_BEAT: Duration = Duration::from_secs(10);

/// Waldur's answer to a registration.
#[derive(Deserialize)]
pub struct Queue {
    vhost: Word,
    rmq_username: Word,
    queue_name: Word,
}

/// It can stand in a header as it is.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Word(String);

impl TryFrom<String> for Word {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_word = is_made_of(&text, "_-./");
        is_word.then_some(Self(text)).ok_or("not a plain name")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error(transparent)]
    Socket(#[from] WebSocketError),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("it says \"{}\"", Printable(.0))]
    Refused(String),
    #[error("it has gone silent")]
    Silent,
}

pub struct Session {
    socket: WebSocket,
    received: Vec<u8>,
    passcode: Revealed,
    /// Where hosts that share the queue tell each other of its events, each of which goes to only one.
    topic: String,
    /// Tells this host's own messages there.
    id: String,
    beat: Duration,
    next_beat: Instant,
    last_heard: Instant,
}

impl Session {
    /// `timeout` is how long the broker may be silent.
    pub async fn open(
        client: &Client,
        url: &HttpUrl,
        queue: &Queue,
        passcode: Revealed,
        timeout: Duration,
    ) -> Result<Self, BrokerError> {
        let (Word(vhost), Word(login), Word(name)) =
            (&queue.vhost, &queue.rmq_username, &queue.queue_name);
        let beat = (timeout / BEATS_MISSED).clamp(SHORTEST_BEAT, LONGEST_BEAT);
        let millis = beat.as_millis();
        let head = format!(
            "CONNECT\naccept-version:1.2\nhost:{vhost}\nheart-beat:{millis},{millis}\nlogin:{login}\npasscode:"
        );
        let connect = Zeroizing::new([head.as_str(), passcode.expose(), "\n\n\0"].concat());
        let mut session = Self {
            socket: WebSocket::open(client, url, "v12.stomp", frame::LARGEST).await?,
            received: Vec::new(),
            passcode,
            topic: format!("/topic/sup.{name}"),
            id: String::new(),
            beat,
            next_beat: Instant::now() + beat,
            last_heard: Instant::now(),
        };
        session.send(&connect).await?;
        let reply = session.next_frame().await?;
        if reply.command() != "CONNECTED" {
            return Err(FrameError::Malformed.into());
        }
        session.id = reply.header("session").unwrap_or_default().into();
        // `/queue/` would declare it, without the arguments that Waldur gave it.
        let destinations = [format!("/amq/queue/{name}"), session.topic.clone()];
        for (id, destination) in destinations.iter().enumerate() {
            let subscribe =
                format!("SUBSCRIBE\nid:{id}\ndestination:{destination}\nack:auto\n\n\0");
            session.send(&subscribe).await?;
        }
        Ok(session)
    }

    /// Returns at the next event, of this host's or another's. What it says is never read.
    pub async fn next_event(&mut self) -> Result<(), BrokerError> {
        loop {
            let frame = self.next_frame().await?;
            match frame.header("passed-on-by") {
                _ if frame.command() != "MESSAGE" => {}
                Some(sender) if sender == self.id => {}
                Some(_) => return Ok(()),
                None => {
                    let (topic, id) = (&self.topic, &self.id);
                    let echo = format!("SEND\ndestination:{topic}\npassed-on-by:{id}\n\n\0");
                    return self.send(&echo).await;
                }
            }
        }
    }

    fn gives_up_at(&self) -> Instant {
        self.last_heard + self.beat * BEATS_MISSED
    }

    async fn send(&mut self, text: &str) -> Result<(), BrokerError> {
        let sent = timeout_at(self.gives_up_at(), self.socket.send(text)).await;
        Ok(sent.map_err(|_| BrokerError::Silent)??)
    }

    /// Keeps up the heart-beats meanwhile.
    async fn next_frame(&mut self) -> Result<Frame, BrokerError> {
        loop {
            match Frame::take(&mut self.received)? {
                Some(frame) if frame.command() == "ERROR" => {
                    return Err(refusal(&frame, &self.passcode));
                }
                Some(frame) => return Ok(frame),
                None => {}
            }
            if self.next_beat <= Instant::now() {
                self.next_beat = Instant::now() + self.beat;
                self.send("\n").await?;
            }
            let until = self.next_beat.min(self.gives_up_at());
            match timeout_at(until, self.socket.receive(&mut self.received)).await {
                Ok(received) => received.map(|()| self.last_heard = Instant::now())?,
                Err(_) if until == self.gives_up_at() => return Err(BrokerError::Silent),
                Err(_) => {}
            }
        }
    }
}

/// A broker may quote the frame that it refuses.
fn refusal(frame: &Frame, passcode: &Revealed) -> BrokerError {
    let summary = frame.header("message").unwrap_or_default();
    let text = format!("{summary}: {}", lossy(&frame.body).trim());
    BrokerError::Refused(text.replace(passcode.expose(), "…"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_one_line_without_the_token() {
        let mut sent = b"ERROR\nmessage:Bad CONNECT\n\nlogin:a\npasscode:w_1_x\n\0".to_vec();
        let frame = Frame::take(&mut sent).unwrap().unwrap();
        let told = refusal(&frame, &Revealed::new("w_1_x")).to_string();
        assert_eq!(told, r#"it says "Bad CONNECT: login:a\npasscode:…""#);
    }
}
