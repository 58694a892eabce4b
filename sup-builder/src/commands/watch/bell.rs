//! How another thread calls for a sync.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sup_engine::Shutdown;

#[derive(Clone, Default)]
pub struct Bell(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_rung: bool,
    wants_reload: bool,
    wait: Shutdown,
}

impl Bell {
    pub fn ring(&self) {
        let mut state = self.state();
        state.is_rung = true;
        state.wait.request();
    }

    pub fn ring_to_reload(&self) {
        self.state().wants_reload = true;
        self.ring();
    }

    /// For one wait, which ends with `shutdown` or with a ring that is not yet answered.
    pub fn wait(&self, shutdown: &Shutdown) -> Shutdown {
        let mut state = self.state();
        state.wait = shutdown.child();
        if state.is_rung {
            state.wait.request();
        }
        state.wait.clone()
    }

    /// Before a sync. Gives whether the configuration is to be read again.
    pub fn answer(&self) -> bool {
        mem::take(&mut *self.state()).wants_reload
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
