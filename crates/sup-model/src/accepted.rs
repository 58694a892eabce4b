//! The last directory that the guard approved, which stands in for the source until the next.

use crate::directory::Directory;
use crate::findings::Finding;
use crate::records::Projects;

#[derive(Default)]
pub struct Accepted {
    pub directory: Directory,
    /// The cluster's settings that were approved with it, in TOML.
    pub defaults: String,
    pub findings: Vec<Finding>,
    pub projects: Projects,
}
