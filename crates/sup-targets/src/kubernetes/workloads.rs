//! The kinds that Slurm-bridge takes a job from, or that have a controller make pods.

use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub struct Workload {
    pub group: &'static str,
    pub kind: &'static str,
    /// CEL for the list of its templates, given the optional `SPEC`. No missing field makes it
    /// fail. `None` if nothing is made from it.
    pub templates: Option<&'static str>,
}

/// Its groups come with Kubernetes 1.36, and the Job controller makes them without annotations.
pub const SCHEDULING: &str = "scheduling.k8s.io";
const ONE_TEMPLATE: Option<&str> = Some("[?SPEC.?template]");

pub const WORKLOADS: &[Workload] = &[
    Workload::new("", "Pod", None),
    Workload::new("scheduling.x-k8s.io", "PodGroup", None),
    Workload::new(SCHEDULING, "PodGroup", None),
    // Its podGroupTemplates have neither annotations nor pods.
    Workload::new(SCHEDULING, "Workload", None),
    Workload::new("", "ReplicationController", ONE_TEMPLATE),
    Workload::new("apps", "DaemonSet", ONE_TEMPLATE),
    Workload::new("apps", "Deployment", ONE_TEMPLATE),
    Workload::new("apps", "ReplicaSet", ONE_TEMPLATE),
    Workload::new("apps", "StatefulSet", ONE_TEMPLATE),
    Workload::new("batch", "Job", ONE_TEMPLATE),
    Workload::new(
        "batch",
        "CronJob",
        Some("[?SPEC.?jobTemplate, ?SPEC.?jobTemplate.?spec.?template]"),
    ),
    Workload::new(
        "jobset.x-k8s.io",
        "JobSet",
        Some(
            "SPEC.?replicatedJobs.orValue([]).map(job, job.?template.orValue({})) + \
             SPEC.?replicatedJobs.orValue([]).map(job, job.?template.?spec.?template.orValue({}))",
        ),
    ),
    Workload::new(
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        Some(
            "[?SPEC.?leaderWorkerTemplate.?leaderTemplate, \
             ?SPEC.?leaderWorkerTemplate.?workerTemplate]",
        ),
    ),
];

/// The service accounts in kube-system that make one of these from another's template.
pub const CONTROLLERS: &[&str] = &[
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "job-controller",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
];

impl Workload {
    const fn new(group: &'static str, kind: &'static str, templates: Option<&'static str>) -> Self {
        Self {
            group,
            kind,
            templates,
        }
    }

    pub fn is_group(&self) -> bool {
        self.templates.is_none() && self.kind != "Pod"
    }

    pub fn has_status(&self) -> bool {
        self.kind != "Workload"
    }

    pub fn resource(&self) -> String {
        self.kind.to_ascii_lowercase() + "s"
    }
}

/// Those that need a CRD or a feature gate.
pub fn optional_kinds() -> BTreeSet<&'static str> {
    let optional = WORKLOADS.iter().filter(|it| it.group.contains('.'));
    optional.map(|it| it.kind).collect()
}
