use serde_json::json;
use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};

use super::cluster::{Cluster, on_network_of};

#[test]
fn the_daemon_set_lets_users_into_the_host_and_its_teardown_puts_all_back() {
    let cluster = Cluster::new();
    let host = cluster.host.start_sshd();
    host.sh("ldconfig").succeeds();
    let before = host.files("/etc");
    let objects = cluster.objects(&json!({}));
    let _publisher = cluster.publish(&objects);
    let pod = cluster.pod(&objects, "DaemonSet", "sup-hosts");
    assert!(!pod.passes("host", "readinessProbe"));

    let mut daemon = pod.start("host");
    daemon.until(|| pod.passes("host", "readinessProbe"));
    host.run("getent", &["passwd", "alice"])
        .prints("alice:x:20001:20001::/mnt/home/alice:/bin/bash\n");
    daemon.until(|| host.ssh("alice", "sudo -n id -u").stdout == "0\n");
    cluster.add("bob", 20_002, "slurm-users");
    daemon.until(|| host.ssh("bob", "id -u").stdout == "20002\n");
    host.ssh("bob", "sudo -n true").exits(1);
    drop(daemon);
    host.ssh("bob", "true").succeeds();

    let objects = cluster.objects(&json!({"hosts": {"teardown": true}}));
    let pod = cluster.pod(&objects, "DaemonSet", "sup-hosts");
    pod.start("host")
        .until(|| pod.passes("host", "readinessProbe"));
    host.run("getent", &["passwd", "alice"]).exits(2);
    host.files("/etc").assert_same(&before);
    assert!(!host.has("/opt/sup"));
}

#[test]
fn a_host_with_its_own_configuration_or_an_unfit_system_is_left_alone() {
    let cluster = Cluster::new();
    let host = &cluster.host;
    let pod = cluster.pod(&cluster.objects(&json!({})), "DaemonSet", "sup-hosts");
    let before = host.files("/etc");

    host.write("/etc/sup/sup.toml", "# mine\n");
    pod.run("host").exits(1).complains("has its own");
    assert_eq!(host.read("/etc/sup/sup.toml"), "# mine\n");

    host.sh("rm /etc/sup/sup.toml /usr/lib/*/libgcc_s.so.1")
        .succeeds();
    pod.run("host")
        .exits(1)
        .complains("does not run on this host");
    assert!(!host.has("/opt/sup"));
    host.files("/etc").assert_same(&before);
}

#[test]
fn the_snapshot_can_go_through_s3() {
    let cluster = Cluster::new();
    let minio = on_network_of(&cluster.host, Minio::start);
    let env = json!([
        {"name": "AWS_ACCESS_KEY_ID", "value": KEY_ID},
        {"name": "AWS_SECRET_ACCESS_KEY", "value": SECRET},
    ]);
    let objects = cluster.objects(&json!({
        "snapshot": {"s3": {"url": format!("s3://{BUCKET}/snapshot"), "endpoint": minio.url()}},
        "publisher": {"env": env},
        "hosts": {"env": env},
    }));
    let _publisher = cluster.publish(&objects);
    assert!(cluster.get("/snapshot").starts_with("HTTP/1.1 404"));
    let pod = cluster.pod(&objects, "DaemonSet", "sup-hosts");
    let mut daemon = pod.start("host");
    daemon.until(|| cluster.host.run("id", &["-u", "alice"]).stdout == "20001\n");
    assert!(!cluster.host.read("/etc/sup/sup.toml").contains(SECRET));
}
