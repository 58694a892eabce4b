//! The kinds that Slurm-bridge takes a job from, or that have a controller make pods.

pub struct Workload {
    pub group: &'static str,
    pub kind: &'static str,
    /// CEL for the list of its templates, given `SPEC`. `None` if nothing is made from it.
    pub templates: Option<&'static str>,
}

const ONE_TEMPLATE: Option<&str> = Some("[SPEC.template]");

pub const WORKLOADS: &[Workload] = &[
    Workload::new("", "Pod", None),
    Workload::new("scheduling.x-k8s.io", "PodGroup", None),
    Workload::new("", "ReplicationController", ONE_TEMPLATE),
    Workload::new("apps", "DaemonSet", ONE_TEMPLATE),
    Workload::new("apps", "Deployment", ONE_TEMPLATE),
    Workload::new("apps", "ReplicaSet", ONE_TEMPLATE),
    Workload::new("apps", "StatefulSet", ONE_TEMPLATE),
    Workload::new("batch", "Job", ONE_TEMPLATE),
    Workload::new(
        "batch",
        "CronJob",
        Some("[SPEC.jobTemplate, SPEC.jobTemplate.spec.template]"),
    ),
    Workload::new(
        "jobset.x-k8s.io",
        "JobSet",
        Some(
            "SPEC.replicatedJobs.map(job, job.template) + \
             SPEC.replicatedJobs.map(job, job.template.spec.template)",
        ),
    ),
    Workload::new(
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        Some(
            "['leaderTemplate', 'workerTemplate']\
             .map(key, key in SPEC.leaderWorkerTemplate, SPEC.leaderWorkerTemplate[key])",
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

    pub fn resource(&self) -> String {
        self.kind.to_ascii_lowercase() + "s"
    }
}

/// Those that exist only where their CRD is installed.
pub fn custom_kinds() -> impl Iterator<Item = &'static str> {
    let custom = WORKLOADS.iter().filter(|it| it.group.contains('.'));
    custom.map(|it| it.kind)
}
