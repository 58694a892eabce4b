//! Acting as a user. On Linux each thread has credentials of its own.

use std::io;

use rustix::process::{Gid, Uid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use serde::{Deserialize, Serialize};
use sup_cache::{Cache, User};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    /// The way to a home may lead through a group's folder.
    pub groups: Vec<u32>,
}

impl Identity {
    pub const ROOT: Self = Self {
        uid: 0,
        gid: 0,
        groups: Vec::new(),
    };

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

    /// Until this thread borrows another. The real uid stays root's, so the user cannot signal or
    /// trace the process.
    pub fn borrow(&self) -> io::Result<()> {
        set_thread_res_uid(None, Uid::ROOT, None)?;
        self.assume(None)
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
