use serde_json::json;
use sup_tests::scim::TOKEN;

use super::cluster::Cluster;
use super::release::render;

#[test]
fn a_failing_source_shows_in_metrics_fails_no_probe_and_is_mended_without_a_restart() {
    let cluster = Cluster::new();
    let mut objects = cluster.objects(&json!({}));
    let ([mut publisher, _web], pod) = cluster.publish(&objects);
    let has_metric = |line| cluster.get("/metrics").lines().any(|it| it == line);
    publisher.until(|| has_metric("sup_last_run_success 1"));
    assert!(
        cluster
            .get("/metrics")
            .contains("text/plain; version=0.0.4")
    );

    let mut set_token = |token: &str| {
        objects.last_mut().unwrap()["stringData"]["nsscache-scim-auth-token"] = token.into();
        pod.project(&objects);
    };
    set_token("expired");
    publisher.until(|| has_metric("sup_last_run_success 0"));
    for container in ["publisher", "web"] {
        assert!(pod.passes(container, "readinessProbe"));
        assert!(pod.passes(container, "livenessProbe"));
    }
    assert!(cluster.get("/snapshot").starts_with("HTTP/1.1 200"));
    set_token(TOKEN);
    publisher.until(|| has_metric("sup_last_run_success 1"));
    assert!(!publisher.log().contains(TOKEN));

    let secrets = "find /run/sup/source /run/sup/signing /var/lib/sup -type f";
    pod.exec("web", &["sh", "-c", secrets]).prints("");

    // As if it had hung for an hour.
    drop(publisher);
    let age = "touch -d '1 hour ago' /run/sup/metrics/*";
    pod.exec("publisher", &["sh", "-c", age]).succeeds();
    assert!(!pod.passes("publisher", "livenessProbe"));
    cluster.add("bob", 20_002, "slurm-users");
    let mut publisher = pod.start("publisher");
    publisher.until(|| has_metric("sup_users 2") && has_metric("sup_last_run_success 1"));
    assert!(pod.passes("publisher", "livenessProbe"));
}

#[test]
fn an_ldap_password_comes_from_sunks_key_with_either_kind_of_values() {
    let cluster = Cluster::new();
    // Nothing listens there, on the host's own network.
    let uri = "ldap://127.0.0.1:1";
    let common = json!({
        "existingSecret": "ldap",
        "config": {"accounts": {"min_id": 2_000_000}},
    });
    let sunks = json!({"nsscache": {"nsscacheConfig": {"default": {
        "source": "ldap", "ldap_uri": uri, "ldap_base": "dc=org", "ldap_bind_dn": "cn=reader",
        "ldap_bind_password": null, "ldap_filter": "(objectClass=user)",
    }}}});
    let own = json!({"config": {"source": {
        "type": "ldap", "uri": uri, "base": "dc=org", "bind_dn": "cn=reader",
    }}});
    for values in [sunks, own] {
        let mut objects = render(&[&common, &values]);
        for name in ["ldap", "signing"] {
            objects.push(json!({"kind": "Secret", "metadata": {"name": name}, "stringData": {}}));
        }
        let pod = cluster.pod(&objects, "StatefulSet", "sup-publisher");
        let mut publisher = pod.start("publisher");
        publisher.until(|| pod.volume("metrics").join("sup.prom").exists());
        pod.exec("publisher", &["sup-builder", "config"])
            .succeeds()
            .says("bind_password_file = \"/run/sup/source/nsscache-ldap-password\"")
            .says("password_hashes = false")
            .says("min_id = 2000000")
            .never_shows("/etc/nsscache");
    }
}
