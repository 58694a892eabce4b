//! Waiting for changes to files.

use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::fs::inotify::{self, CreateFlags, Reader};
pub use rustix::fs::inotify::{ReadFlags, WatchFlags};
use rustix::io::Errno;

/// So that a folder which never rests cannot keep a wait from returning.
const MOST_EVENTS: usize = 16_384;

pub struct Inotify {
    events: OwnedFd,
    interruption: Arc<Interruption>,
}

pub struct Event {
    /// As `add` gave it.
    pub watch: i32,
    pub kind: ReadFlags,
    /// Within a watched folder. `None` if it is about the watched file or folder itself.
    pub name: Option<OsString>,
}

struct Interruption(OwnedFd);

impl Wake for Interruption {
    fn wake(self: Arc<Self>) {
        _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }
}

impl Inotify {
    pub fn new() -> io::Result<Self> {
        let interruption = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self {
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            interruption: Interruption(interruption).into(),
        })
    }

    /// Besides whatever it is already watched for.
    pub fn add(&self, path: &Path, kinds: WatchFlags) -> io::Result<i32> {
        let kinds = kinds | WatchFlags::MASK_ADD;
        Ok(inotify::add_watch(&self.events, path, kinds)?)
    }

    pub fn remove(&self, watch: i32) {
        _ = inotify::remove_watch(&self.events, watch);
    }

    /// All that has happened, as soon as anything has. It gives up at `until`, or once `stop` is ready.
    pub fn wait(&self, until: Instant, stop: impl Future<Output = ()>) -> io::Result<Vec<Event>> {
        _ = rustix::io::read(&self.interruption.0, &mut [0_u8; 8]);
        let (waker, mut stop) = (Waker::from(Arc::clone(&self.interruption)), pin!(stop));
        if (stop.as_mut().poll(&mut Context::from_waker(&waker))).is_pending() {
            let left = Timespec::try_from(until.saturating_duration_since(Instant::now()));
            let mut inputs =
                [&self.events, &self.interruption.0].map(|it| PollFd::new(it, PollFlags::IN));
            match poll(&mut inputs, left.ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        let (mut buffer, mut events) = ([MaybeUninit::uninit(); 4096], Vec::new());
        let mut reader = Reader::new(&self.events, &mut buffer);
        while events.len() < MOST_EVENTS || !reader.is_buffer_empty() {
            match reader.next() {
                Ok(event) => events.push(Event {
                    watch: event.wd(),
                    kind: event.events(),
                    name: (event.file_name()).map(|it| OsStr::from_bytes(it.to_bytes()).into()),
                }),
                Err(Errno::AGAIN) => break,
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(events)
    }
}
