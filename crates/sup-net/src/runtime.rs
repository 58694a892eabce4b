//! The one async runtime of the process.
//!
//! It is built on first use and has no threads of its own: whoever waits on it also drives the
//! sockets, so a read costs no hop between threads. It is never dropped, since that would wait for
//! a name lookup that hangs.

use std::sync::{OnceLock, mpsc};
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;
use tokio_util::sync::CancellationToken;

use crate::error::NetError;

/// A connection needs only a few to see that its client is gone, and to close.
const MOST_CLOSING_TURNS: usize = 16;

/// What network work does when the process is asked to end.
#[derive(Clone, Copy)]
pub enum OnShutdown<'a> {
    /// For a source, whose answer would be discarded.
    Cancel(&'a CancellationToken),
    /// For a target, which must come to agree with the cache that was just published.
    Finish,
}

fn shared() -> Result<&'static Runtime, NetError> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let built = Builder::new_current_thread().enable_all().build();
    let built = built.map_err(NetError::Runtime)?;
    Ok(RUNTIME.get_or_init(|| built))
}

/// Runs `work` on this thread. It must own its clients, so that their connections close with it.
pub fn run<F: Future>(on_shutdown: OnShutdown<'_>, work: F) -> Result<F::Output, NetError> {
    let runtime = shared()?;
    let tasks = || runtime.metrics().num_alive_tasks();
    runtime.block_on(async {
        let before = tasks();
        let output = match on_shutdown {
            OnShutdown::Cancel(token) => token.run_until_cancelled(work).await,
            OnShutdown::Finish => Some(work.await),
        };
        // Between two runs, nothing may be driving the tasks that hold the sockets.
        for _ in (0..MOST_CLOSING_TURNS).take_while(|_| tasks() > before) {
            yield_now().await;
        }
        output.ok_or(NetError::Cancelled)
    })
}

/// Gives `server` a thread, which from then on drives all sockets and timers. So the server goes on
/// answering however busy another thread's `run` is.
pub fn serve(server: impl Future<Output = ()> + Send + 'static) -> Result<(), NetError> {
    let (runtime, (started, has_started)) = (shared()?, mpsc::channel());
    let drive = move || {
        runtime.block_on(async {
            _ = started.send(());
            server.await;
        });
    };
    (thread::Builder::new().spawn(drive)).map_err(NetError::Runtime)?;
    // The first thread to wait on the runtime is the one that drives it.
    (has_started.recv()).map_err(|cause| NetError::Runtime(io::Error::other(cause)))
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[test]
    fn cancelling_ends_work_that_would_wait_for_ever() {
        let token = CancellationToken::new();
        let outcome = thread::scope(|scope| {
            run(OnShutdown::Cancel(&token), async {
                scope.spawn(|| token.cancel());
                pending::<()>().await;
            })
        });
        assert!(matches!(outcome, Err(NetError::Cancelled)));
    }

    #[test]
    fn a_blocking_call_that_hangs_as_a_name_lookup_may_holds_up_nothing() {
        let (_never, hang) = mpsc::channel::<()>();
        let outcome = run(OnShutdown::Finish, async {
            let lookup = tokio::task::spawn_blocking(move || hang.recv());
            tokio::time::timeout(std::time::Duration::from_millis(10), lookup).await
        });
        assert!(outcome.unwrap().is_err());
    }
}
