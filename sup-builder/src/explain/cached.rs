//! One user as the live cache has them, and what anybody can see of their login on this host.

use sup_cache::{Record, User};
use sup_io::text::lossy;
use sup_model::generation::View;
use sup_policy::obstacles::{Served, ShellFault};

use super::subject::is_same;
use crate::shell;

pub struct Cached<'a> {
    pub user: User<'a>,
    pub served: Served<'a>,
    gids: Vec<u32>,
}

impl<'a> Cached<'a> {
    /// By the module's own lookup, and failing that in any case.
    pub fn find(view: &View<'a>, name: &str) -> Result<Option<Self>, sup_cache::Error> {
        let users = view.cache.users();
        let in_any_case = || (users.iter().flatten()).find(|it| is_same(&lossy(it.name()), name));
        let Some(user) = users.by_name(name.as_bytes())?.or_else(in_any_case) else {
            return Ok(None);
        };
        Ok(Some(Self {
            served: Served::read(view, &user)?,
            gids: view.cache.gids(&user)?.chain([user.gid()]).collect(),
            user,
        }))
    }
}

/// For that user, or for anybody.
pub fn shell_fault(shell: &str, user: Option<&Cached<'_>>) -> Option<ShellFault> {
    shell::fault(shell, user.map(|it| (it.served.uid, &it.gids[..])))
}
