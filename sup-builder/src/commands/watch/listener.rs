//! Keeps a watch on the upstream, and makes another when that has broken.

use std::time::{Duration, Instant};

use sup_engine::{Shutdown, Signal, Watch};
use sup_net::backoff::{Backoff, Jitter};
use sup_store::Store;
use tracing::warn;

use crate::diagnostics::ALWAYS;
use crate::input::Feed;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A watch that has lasted longer counts as sound, so the pauses start short again.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// Wide, since a server that restarts loses all its nodes in the same instant.
const JITTER: Jitter = Jitter::EitherWay(0.5);

/// Of several watches, each is listened to for so long in turn. None misses what happens meanwhile.
const TURN: Duration = Duration::from_millis(100);

pub struct Listeners<'a> {
    all: Vec<Listener<'a>>,
    turns: usize,
}

impl<'a> Listeners<'a> {
    pub fn new(feeds: Vec<Feed<'a>>, store: &'a Store) -> Self {
        let all = feeds
            .into_iter()
            .map(|it| Listener::new(it, store))
            .collect();
        Self { all, turns: 0 }
    }

    /// How often to sync, if no watch would tell of some source's change.
    pub fn poll(&self) -> Option<Duration> {
        self.all.iter().filter_map(Listener::poll).min()
    }

    /// Whether there is reason for a sync. It may give false before `until`.
    pub fn hears(&mut self, until: Instant, wait: &Shutdown) -> bool {
        let count = self.all.len();
        let until = match count {
            1 => until,
            _ => until.min(Instant::now() + TURN),
        };
        self.turns = (self.turns + 1) % count.max(1);
        (self.all.get_mut(self.turns)).is_some_and(|it| it.hears(until, wait))
    }
}

struct Listener<'a> {
    upstream: Feed<'a>,
    store: &'a Store,
    watch: Option<Box<dyn Watch + 'a>>,
    /// When this watch first answered.
    works_since: Option<Instant>,
    /// `None` while there is a watch, and for an upstream that has none.
    connect_at: Option<Instant>,
    breaks: usize,
}

impl<'a> Listener<'a> {
    fn new(upstream: Feed<'a>, store: &'a Store) -> Self {
        Self {
            upstream,
            store,
            watch: upstream.watch(store),
            works_since: None,
            connect_at: None,
            breaks: 0,
        }
    }

    fn poll(&self) -> Option<Duration> {
        self.watch.is_none().then(|| self.upstream.poll())
    }

    fn hears(&mut self, until: Instant, wait: &Shutdown) -> bool {
        if wait.is_requested() {
            return false;
        }
        if (self.connect_at.take_if(|it| *it <= Instant::now())).is_some() {
            self.watch = self.upstream.watch(self.store);
        }
        let Some(watch) = &mut self.watch else {
            wait.sleep_until(self.connect_at.map_or(until, |it| it.min(until)));
            return false;
        };
        match watch.wait(until, wait) {
            // It may have been cut off in mid-message.
            _ if wait.is_requested() => {
                self.connect_again(Duration::ZERO);
                false
            }
            Ok(signal) => {
                self.works_since.get_or_insert_with(Instant::now);
                signal == Signal::News
            }
            Err(error) => {
                let name = self.upstream.suffix();
                warn!(target: ALWAYS, "cannot watch the source{name}, so changes may arrive later until that works again: {error}");
                let has_worked = self.works_since.is_some();
                if (self.works_since).is_some_and(|it| it.elapsed() > LONGEST_PAUSE) {
                    self.breaks = 0;
                }
                let pauses = Backoff::doubling(FIRST_PAUSE, LONGEST_PAUSE, JITTER);
                self.connect_again(pauses.after(self.breaks));
                self.breaks = self.breaks.saturating_add(1);
                has_worked
            }
        }
    }

    fn connect_again(&mut self, pause: Duration) {
        (self.watch, self.works_since) = (None, None);
        self.connect_at = Some(Instant::now() + pause);
    }
}
