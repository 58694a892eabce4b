//! Sends a node's receipts from a thread of their own, so that no server holds up a sync.

use std::collections::BTreeSet;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use sup_fleet::receipts::{Applied, Condition, Reporter, Sent};
use sup_fleet::subscriber::applied_state;
use sup_net::backoff::{Backoff, Jitter};
use sup_store::Store;
use tracing::warn;

use crate::diagnostics::ALWAYS;
use crate::health::{self, Health};

/// How long a process that has done its work stays for an upload.
const LINGER: Duration = Duration::from_secs(3);
/// Only a dead file server keeps an upload for so long.
const HUNG_AFTER: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    sender: None,
    is_due: false,
    is_forced: false,
    busy_since: None,
});
static HAS_CHANGED: Condvar = Condvar::new();
/// Of the failures since the last success.
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

/// However many runs end during an upload, one more receipt serves them all.
struct Queue {
    sender: Option<Sender>,
    is_due: bool,
    is_forced: bool,
    busy_since: Option<Instant>,
}

#[derive(Clone)]
struct Sender {
    reporter: Arc<Reporter>,
    store: Store,
}

/// After a run and its targets. It returns at once.
pub fn post(store: &Store, reporter: Option<Arc<Reporter>>, is_forced: bool) {
    static HAS_THREAD: OnceLock<bool> = OnceLock::new();
    let (mut queue, store) = (queue(), store.clone());
    // Whoever may not read the state has no say in the node's health.
    let reporter = reporter.filter(|_| !store.is_state_closed());
    queue.sender = reporter.map(|reporter| Sender { reporter, store });
    let Some(sender) = &queue.sender else { return };
    if !HAS_THREAD.get_or_init(|| thread::Builder::new().spawn(deliver).is_ok()) {
        return sender.complain("no thread can be started. Check the limit on processes");
    }
    if queue.busy_since.is_some_and(|it| it.elapsed() > HUNG_AFTER) {
        sender.complain_of_silence(HUNG_AFTER);
    }
    queue.is_due = true;
    queue.is_forced |= is_forced;
    HAS_CHANGED.notify_all();
}

/// Before the process ends.
pub fn settle() {
    let is_unsettled = |it: &mut Queue| it.is_due || it.busy_since.is_some();
    let waited = HAS_CHANGED.wait_timeout_while(queue(), LINGER, is_unsettled);
    let (queue, wait) = waited.unwrap_or_else(PoisonError::into_inner);
    if let Some(sender) = queue.sender.as_ref().filter(|_| wait.timed_out()) {
        sender.complain_of_silence(LINGER);
    }
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn deliver() {
    let backoff = Backoff::doubling(FIRST_RETRY, LONGEST_RETRY, Jitter::EitherWay(0.25));
    let (mut retries, mut pause) = (backoff.delays(), Duration::MAX);
    loop {
        let waited = HAS_CHANGED.wait_timeout_while(queue(), pause, |it| !it.is_due);
        let mut due = waited.unwrap_or_else(PoisonError::into_inner).0;
        let (sender, is_forced) = (due.sender.clone(), mem::take(&mut due.is_forced));
        (due.is_due, due.busy_since) = (false, Some(Instant::now()));
        drop(due);
        if sender.is_none_or(|it| it.send(is_forced)) {
            (retries, pause) = (backoff.delays(), Duration::MAX);
        } else {
            pause = retries.next().unwrap_or(LONGEST_RETRY);
        }
        queue().busy_since = None;
        HAS_CHANGED.notify_all();
    }
}

impl Sender {
    /// Gives whether the receipt is in place.
    fn send(&self, is_forced: bool) -> bool {
        // The runs' own store remembers what it read under the lock.
        let store = Store::at(self.store.folder());
        let outcome = self.reporter.report(&store, is_forced, || examine(&store));
        match &outcome {
            Ok(()) => HAS_WARNED.store(false, Ordering::Relaxed),
            Err(failure) => self.complain(&failure.to_string()),
        }
        outcome.is_ok()
    }

    fn complain_of_silence(&self, time: Duration) {
        let (place, seconds) = (self.reporter.place(), time.as_secs());
        self.complain(&format!(
            "{place} has not taken it within {seconds}s. Check its server"
        ));
    }

    /// Once for a process, and under `--quiet` once an hour.
    fn complain(&self, why: &str) {
        let message =
            format!("`fleet` gets no receipt from this node until a retry succeeds: {why}");
        let is_repeat = HAS_WARNED.swap(true, Ordering::Relaxed);
        if Sent::note_failure(&self.store, &message) {
            warn!(target: ALWAYS, "{message}");
        } else if !is_repeat {
            warn!("{message}");
        }
    }
}

/// A snapshot counts as applied once it is on record and no target is still at work on it.
fn examine(store: &Store) -> (Option<Applied>, Condition) {
    // In this order, so that a run in between cannot lend its serial to an earlier run's health.
    let (applied, health) = (applied_state(store), Health::of_runs(store));
    let applied = applied.map(|(it, digest)| Applied::new(&it.cluster, it.serial, digest));
    let record = &health.record;
    let on_record = record.snapshot.as_ref().map(|it| it.serial);
    let applied = applied.filter(|it| record.work.is_empty() && on_record >= Some(it.serial));
    // A publisher that is stuck is no fault of its nodes.
    let own = health.problems.iter().filter(|it| it.cause != "publisher");
    let unrevoked = BTreeSet::from_iter(health::waiting(record).iter().map(|it| it.user));
    let condition = Condition::new(
        own.map(|it| (it.cause, &*it.message)),
        unrevoked.into_iter(),
    );
    (applied, condition)
}
