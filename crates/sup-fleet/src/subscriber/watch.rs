//! Polling the place that the last sync has followed. It reads nothing in the state folder.

use std::time::Instant;

use sup_engine::{Shutdown, Signal, Watch};
use sup_io::failure::Failure;

use super::subscription::Subscription;
use crate::header::Header;

/// One poll in so many asks for both files, in case the one that is followed has been left behind.
const ROUND: u32 = 5;

pub struct Poller<'a> {
    subscription: &'a Subscription,
    /// `None` before the first poll.
    due: Option<Instant>,
    polls: u32,
}

impl<'a> Poller<'a> {
    pub fn new(subscription: &'a Subscription) -> Self {
        Self {
            subscription,
            due: None,
            polls: 0,
        }
    }

    fn has_news(&mut self, shutdown: &Shutdown) -> Result<bool, Failure> {
        let is_for_both = self.polls == 0;
        self.polls = (self.polls + 1) % ROUND;
        let mut last = self.subscription.last_visit();
        let route = (self.subscription).route(last.place, shutdown);
        let reached = last.reached.clone();
        let follows_head = (last.seen.head()).is_some_and(|it| Some(it.stamp) == reached);
        if (follows_head || is_for_both) && last.seen.ask_for_head(&route) {
            last.prompted_at = Some(Instant::now());
            return Ok(true);
        }
        // The snapshot comes after each head, and is then no news.
        let is_covered =
            |it: Header| follows_head && reached.is_some_and(|own| it.stamp.serial <= own.serial);
        Ok((!follows_head || is_for_both)
            && last.seen.ask_for_snapshot(&route)?
            && !last.seen.snapshot().is_some_and(is_covered))
    }
}

impl Watch for Poller<'_> {
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure> {
        let every = self.subscription.poll;
        let Some(mut due) = self.due else {
            self.has_news(shutdown)?;
            // Nodes that start together must not ask together.
            self.due = Some(Instant::now() + every.mul_f64(fastrand::f64()));
            return Ok(Signal::News);
        };
        loop {
            shutdown.sleep_until(due.min(until));
            if shutdown.is_requested() || due > Instant::now() {
                return Ok(Signal::Nothing);
            }
            let has_news = self.has_news(shutdown)?;
            // After a slow sync or server it keeps its phase, and makes up for no poll.
            let late = due.elapsed().as_secs_f64() / every.as_secs_f64();
            due += every.mul_f64(late.floor() + 1.0);
            self.due = Some(due);
            if has_news {
                return Ok(Signal::News);
            }
        }
    }
}
