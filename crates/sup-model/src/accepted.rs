//! The last directory that the guard approved, which stands in for the source until the next.

use crate::directory::Directory;
use crate::findings::Finding;
use crate::records::Projects;

#[derive(Default)]
pub struct Accepted {
    pub directory: Directory,
    /// Of a snapshot: the cluster's settings that came with it, in TOML.
    pub defaults: String,
    pub findings: Vec<Finding>,
    pub projects: Projects,
}
