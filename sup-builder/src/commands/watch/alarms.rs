//! Rings when something runs out, when the clock is set, which may have the same effect, and when
//! `fleet --wait` asks.

use std::future::pending;
use std::time::{Duration, Instant};
use std::{io, thread};

use jiff::Timestamp;
use rustix::io::Errno;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};
use sup_engine::next_expiry;
use sup_io::inotify::{Inotify, ReadFlags, WatchFlags};
use sup_store::Store;
use tracing::warn;

use super::bell::Bell;

/// Each sync writes in the folder, so this matters only where inotify does not work.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Without them, the sync of each minute catches up.
pub fn start(store: &Store, bell: &Bell) {
    let (store, first, second) = (store.clone(), bell.clone(), bell.clone());
    let threads = [
        thread::Builder::new().spawn(move || ring_at_expiries(&store, &first)),
        thread::Builder::new().spawn(move || ring_at_steps(&second).unwrap_or_else(warn_of)),
    ];
    (threads.into_iter().filter_map(Result::err)).for_each(warn_of);
}

fn warn_of(cause: io::Error) {
    warn!("what runs out may be noticed up to a minute late: {cause}");
}

/// It watches the folder, since `lock --until` or another sync may bring an earlier one.
fn ring_at_expiries(store: &Store, bell: &Bell) {
    let folder = Inotify::new().map_err(warn_of).ok();
    let mut served = Timestamp::now().as_second();
    loop {
        if let Some(folder) = &folder {
            _ = folder.add(&store.folder(), WatchFlags::MOVED_TO);
            _ = folder.add(&store.watchers_bell(), WatchFlags::ATTRIB);
        }
        let now = Timestamp::now();
        served = served.min(now.as_second());
        let next = Timestamp::from_second(next_expiry(store, served)).unwrap_or(Timestamp::MAX);
        if next <= now {
            served = now.as_second();
            bell.ring();
            continue;
        }
        let pause = next.duration_since(now).unsigned_abs().min(LONGEST_WAIT);
        let wait = |it: &Inotify| it.wait(Instant::now() + pause, pending()).ok();
        match folder.as_ref().and_then(wait) {
            Some(events) if events.iter().any(|it| it.kind.contains(ReadFlags::ATTRIB)) => {
                bell.ring()
            }
            Some(_) => {}
            None => thread::sleep(pause),
        }
    }
}

/// The kernel cancels such a timer when the clock is set, and when the host wakes from sleep.
fn ring_at_steps(bell: &Bell) -> io::Result<()> {
    let timer = timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC)?;
    let seconds = |tv_sec| Timespec { tv_sec, tv_nsec: 0 };
    let never = Itimerspec {
        it_interval: seconds(0),
        it_value: seconds(u32::MAX.into()),
    };
    let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
    loop {
        let armed = timerfd_settime(&timer, flags, &never);
        match armed.and_then(|_| rustix::io::read(&timer, &mut [0_u8; 8])) {
            Err(Errno::CANCELED) => bell.ring(),
            Err(Errno::INTR) => {}
            other => return Ok(other.map(drop)?),
        }
    }
}
