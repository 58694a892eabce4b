//! The guard's word on the view that the nodes and the services follow, where that is not the host's.

use sup_model::findings::Finding;

use super::limits::{Guard, Objection, likely_causes};
use super::window::Window;
use crate::plan::Impact;

pub struct ClusterImpact<'a> {
    pub impact: &'a Impact,
    /// Less the leavers who are kept parked. `None` if the view stays as it is.
    pub users_left: Option<usize>,
    pub findings: &'a [Finding],
    /// This host's admin has edited the settings since the last approved run.
    pub has_new_settings: bool,
    /// The guard weighs the whole directory too, and its window counts that.
    pub is_published: bool,
    /// Where a publisher has judged the directory: the part that is this host's doing. It is costly.
    pub own_part: &'a dyn Fn() -> Option<Impact>,
}

impl Guard {
    /// The objections, and the impact if the window is to count it.
    pub(super) fn weigh_cluster(
        &self,
        cluster: &ClusterImpact<'_>,
        mut impact: Impact,
        window: Option<&Window>,
    ) -> (Vec<Objection>, Option<Impact>) {
        let Some(users_left) = cluster.users_left else {
            return (Vec::new(), None);
        };
        window.inspect(|it| it.forgive_undoing(&mut impact));
        let mut objections = self.objections(&impact, users_left);
        if !objections.is_empty()
            && let Some(own) = (cluster.own_part)()
        {
            let parked = Vec::new();
            objections = self.objections(&Impact { parked, ..own }, users_left);
        }
        let window = window.filter(|_| !cluster.is_published);
        if let Some(window) = window.filter(|_| objections.is_empty()) {
            objections = self.objections_over_window(&impact, &window.directory);
        }
        // A slip of the pen is refused however few people it would shut out.
        let is_suspect = cluster.has_new_settings && impact.active_users.lost > 0;
        if is_suspect || !objections.is_empty() {
            objections.extend(likely_causes(
                cluster.findings,
                is_suspect || users_left == 0,
            ));
        }
        (objections, window.map(|_| impact))
    }
}
