//! What an admission gives.

use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::origin::Origin;

#[derive(Default)]
pub struct Admitted {
    pub directory: Directory,
    /// For each user in the directory; `None` for a leaver. After a patch there are no origins.
    pub user_origins: Vec<Option<Origin>>,
    pub group_origins: Vec<Option<Origin>>,
    pub findings: Vec<Finding>,
}

impl Admitted {
    pub fn without_origins(self) -> (Directory, Vec<Finding>) {
        (self.directory, self.findings)
    }
}
