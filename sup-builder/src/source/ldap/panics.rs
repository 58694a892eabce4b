//! ldap3 panics on some malformed replies. Here that becomes one more way for a server to fail.

use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Once;
use std::task::Poll;

/// Gives `None` if `work` panics. Whatever it had read so far is dropped with it.
pub async fn contain<T>(work: impl Future<Output = T>) -> Option<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !info
                .location()
                .is_some_and(|at| at.file().contains("ldap3"))
            {
                usual(info);
            }
        }));
    });
    let mut work = pin!(work);
    std::future::poll_fn(|context| {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.map_or(Poll::Ready(None), |poll| poll.map(Some))
    })
    .await
}
