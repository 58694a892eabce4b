//! Sending one destination what it lacks, for as long as it takes it.

use std::cell::Cell;
use std::io;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_policy::audit::{Entry, with_serials};
use sup_store::{LogPlace, Store};
use tracing::warn;

use super::message::{Destination, LIST_BYTES};
use crate::diagnostics::ALWAYS;

/// By default journald drops, unseen by the sender, what a service sends beyond 10,000 messages in
/// 30 s. It may be both destinations. Changes stop at the lower count, which leaves room for locks.
const MOST_CHANGES: u32 = 4000;
const MOST_MESSAGES: u32 = 4500;
const PAUSE_SECONDS: u64 = 30;
/// A socket that takes nothing for so long has stalled.
const STALL: Duration = Duration::from_millis(200);

/// How much a command may spend on one destination.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub waiting: Duration,
    pub changes: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Locks, grants and commands go ahead of the changes, so that no backlog holds them up.
    lasting: Cursor,
    changes: Cursor,
    /// The messages since the last pause, and when the last of them was sent.
    burst: u32,
    last_sent: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    place: LogPlace,
    /// Of the line that follows.
    messages: usize,
}

pub enum Stop {
    /// The rest is for a later run.
    Paced,
    Socket(io::Error),
    Log(io::Error),
}

pub struct Sender<'a> {
    pub destination: Destination,
    pub path: &'a Path,
    pub store: &'a Store,
    pub allowance: Allowance,
}

impl Sender<'_> {
    pub fn catch_up(&self, progress: &mut Progress) -> Result<(), Stop> {
        if Timestamp::now().as_second().abs_diff(progress.last_sent) > PAUSE_SECONDS {
            progress.burst = 0;
        }
        let (deadline, mut socket) = (Instant::now() + self.allowance.waiting, None);
        let Progress {
            lasting,
            changes,
            burst,
            last_sent,
        } = progress;
        let most_changes = MOST_CHANGES.min(burst.saturating_add(self.allowance.changes));
        for (cursor, is_lasting, most) in [
            (lasting, true, MOST_MESSAGES),
            (changes, false, most_changes),
        ] {
            self.walk(cursor, is_lasting, |entry| {
                if *burst >= most {
                    return Err(Stop::Paced);
                }
                self.send(&mut socket, entry, deadline)
                    .map_err(Stop::Socket)?;
                (*burst, *last_sent) = (*burst + 1, Timestamp::now().as_second());
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Moves the cursor past each message that `send` takes, and past entries of the other sort.
    fn walk(
        &self,
        cursor: &mut Cursor,
        is_lasting: bool,
        mut send: impl FnMut(&Entry) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut lines = self.store.log_reader().map_err(Stop::Log)?;
        if !lines.skip_to(cursor.place).map_err(Stop::Log)? {
            *cursor = Cursor::default();
            warn!(
                target: ALWAYS,
                "a file of the log was dropped or replaced before {} had all its {}. What the log \
                 still has is sent from its start",
                self.destination.name(),
                if is_lasting { "locks, grants and commands" } else { "changes" },
            );
        }
        let failure = Cell::new(None);
        let lines = lines.map_while(|line| line.map_err(|cause| failure.set(Some(cause))).ok());
        let entries = lines.filter_map(|line| Some((line.end, Entry::parse(&line.bytes)?)));
        for (place, entry) in with_serials(entries) {
            if entry.kind().is_lasting() == is_lasting {
                let pieces = entry.unfold().flat_map(|it| it.in_pieces(LIST_BYTES));
                for piece in pieces.skip(cursor.messages) {
                    send(&piece)?;
                    cursor.messages += 1;
                }
            }
            *cursor = Cursor { place, messages: 0 };
        }
        failure.take().map_or(Ok(()), |it| Err(Stop::Log(it)))
    }

    /// Past the deadline it still sends what the socket takes at once.
    fn send(
        &self,
        socket: &mut Option<UnixDatagram>,
        entry: &Entry,
        deadline: Instant,
    ) -> io::Result<()> {
        let socket = match socket {
            Some(socket) => socket,
            None => socket.insert(UnixDatagram::unbound()?),
        };
        match deadline.saturating_duration_since(Instant::now()) {
            Duration::ZERO => socket.set_nonblocking(true)?,
            left => socket.set_write_timeout(Some(left.min(STALL)))?,
        }
        let message = self.destination.message(entry);
        socket.send_to(message.as_bytes(), self.path).map(drop)
    }
}
