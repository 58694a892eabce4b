//! Acting as a user. On Linux each thread has credentials of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Gid, Uid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use serde::{Deserialize, Serialize};
use sup_cache::{Cache, User};

const PATIENCE: Duration = Duration::from_secs(10);
/// A thread that hangs on a dead file server cannot be ended, so only so many are let go.
const MOST_STUCK: usize = 3;
static AT_WORK: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub uid: u32,
    gid: u32,
    /// The way to a home may lead through a group's folder.
    groups: Vec<u32>,
}

impl Identity {
    pub fn of<'a>(user: &User<'a>, cache: &Cache<'a>) -> Result<Self, sup_cache::Error> {
        Ok(Self {
            uid: user.uid(),
            gid: user.gid(),
            groups: cache.gids(user)?.collect(),
        })
    }

    /// For a process of one thread, which is never to be root again.
    pub fn become_for_good(&self) -> io::Result<()> {
        self.assume(Some(Uid::from_raw(self.uid)))
    }

    /// Does `work` on a thread of its own. `TimedOut` means that it hangs.
    pub fn act<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if AT_WORK.load(Ordering::SeqCst) >= MOST_STUCK {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let (identity, (done, result)) = (self.clone(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            AT_WORK.fetch_add(1, Ordering::SeqCst);
            // The real uid stays root's, so the user cannot signal or trace this process.
            let outcome = identity.assume(None).and_then(|()| work());
            AT_WORK.fetch_sub(1, Ordering::SeqCst);
            let _ = done.send(outcome);
        })?;
        (result.recv_timeout(PATIENCE)).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }

    fn assume(&self, real_uid: Option<Uid>) -> io::Result<()> {
        const MOST_GROUPS: usize = 65_536;
        let groups = self.groups.iter().take(MOST_GROUPS);
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        set_thread_groups(&Vec::from_iter(groups.map(|&gid| Gid::from_raw(gid))))?;
        set_thread_res_gid(gid, gid, gid)?;
        Ok(set_thread_res_uid(real_uid, uid, real_uid)?)
    }
}
