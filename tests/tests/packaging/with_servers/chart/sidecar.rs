use serde_json::json;

use super::cluster::Cluster;
use super::pod::Pod;
use super::release::{deploy, objects_in};

#[test]
fn the_example_pod_lets_users_in_follows_changes_and_outlasts_the_publisher() {
    let cluster = Cluster::new();
    let host = &cluster.host;
    let objects = cluster.objects(&json!({}));
    let publisher = cluster.publish(&objects);
    let mut spec = objects_in(&deploy("login-pod.yaml"))[0]["spec"].take();
    spec["securityContext"] = json!({"fsGroup": 30_000});
    spec["initContainers"][2]["command"][1] = "1s".into();
    let pod = Pod::new(host, &spec, &objects);

    pod.run("sup-install").succeeds();
    let unfit = "rm /usr/lib/*/libgcc_s.so.1; /opt/sup/bin/pod-etc";
    pod.exec("sup-etc", &["sh", "-c", unfit])
        .exits(1)
        .complains("does not run in this image");
    pod.exec("sup-etc", &["ls", "-A", "/mnt/etc"]).prints("");
    pod.run("sup-etc").succeeds();
    assert!(!pod.passes("sup", "startupProbe"));
    let mut sidecar = pod.start("sup");
    sidecar.until(|| pod.passes("sup", "startupProbe"));
    pod.exec("sshd", &["getent", "passwd", "alice"])
        .prints("alice:x:20001:20001::/mnt/home/alice:/bin/bash\n");
    pod.exec(
        "sshd",
        &["stat", "-c%a:%u:%g", "/etc", "/opt/sup", "/var/lib/sup"],
    )
    .prints(&"755:0:0\n".repeat(3));
    let mut sshd = pod.start("sshd");
    sshd.until(|| host.ssh("alice", "sudo -n id -u").stdout == "0\n");

    // An account that the main container makes as it runs is a local one for the sidecar too.
    pod.exec("sshd", &["useradd", "--uid", "1500", "carol"])
        .succeeds();
    cluster.add("carol", 20_003, "slurm-admins");
    cluster.add("bob", 20_002, "slurm-admins");
    sidecar.until(|| host.ssh("bob", "sudo -n id -u").stdout == "0\n");
    host.ssh("carol", "true").exits(255);
    pod.exec("sshd", &["getent", "passwd", "20003"]).exits(2);

    assert!(pod.passes("sup", "livenessProbe"));
    pod.project(&cluster.objects(&json!({"pods": {"login": {"source": {"max_age": "1d"}}}})));
    assert!(!pod.passes("sup", "livenessProbe"));
    drop((publisher, sidecar));
    pod.run("sup-install").succeeds();
    pod.run("sup-etc").succeeds();
    let mut sidecar = pod.start("sup");
    sidecar.until(|| pod.passes("sup", "livenessProbe"));
    assert!(pod.passes("sup", "startupProbe"));
    host.ssh("bob", "id -u").prints("20002\n");
}
