//! Running until a signal comes, for `sync --every`, `sync --watch` and `serve`.

use std::{panic, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};
use sup_engine::Shutdown;
use sup_io::parallel::STACK_BYTES;

use crate::error::Error;

/// Passes SIGHUP on, and returns when `work` does, or at SIGTERM or SIGINT once no run is writing.
/// `work` has a thread of its own, so that not even a read from a dead file server holds that up.
pub fn run_until_stopped(
    shutdown: &Shutdown,
    hangup: impl Fn(),
    work: impl FnOnce() -> Result<(), Error> + Send + 'static,
) -> Result<(), Error> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(Error::Signals)?;
    let ending = Ending(signals.handle());
    let worker = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let _ending = ending;
            work()
        });
    let worker = worker.map_err(Error::Signals)?;
    for signal in signals.forever() {
        if signal != SIGHUP {
            shutdown.request();
            return Ok(());
        }
        hangup();
    }
    shutdown.request();
    worker
        .join()
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// Wakes the main thread however the work ends.
struct Ending(Handle);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.close();
    }
}
