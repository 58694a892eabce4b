use serde_json::json;
use sup_tests::scim::TOKEN;

use super::cluster::Cluster;
use super::release::template;

#[test]
fn a_push_reaches_a_watching_host_and_outlasts_the_receiver() {
    let cluster = Cluster::new();
    let mut objects = cluster.objects(&json!({
        "nsscache": {"enabled": false},
        "publisher": {"watch": true},
        "hosts": {"watch": true},
        "serve": {"enabled": true, "token": {"existingSecret": "push"}},
        "config": {
            "source": {"allow_plain_http": true},
            "accounts": {"id_pool": "200000-299999"},
        },
    }));
    objects.push(
        json!({"kind": "Secret", "metadata": {"name": "push"}, "stringData": {"token": TOKEN}}),
    );
    let ([mut publisher, _web], pod) = cluster.publish(&objects);
    // Its source has failed so far.
    assert!(pod.passes("publisher", "readinessProbe") && pod.passes("publisher", "livenessProbe"));
    assert!(!pod.passes("serve", "readinessProbe"));
    let serve_and_push = |name: &str| {
        let mut serve = pod.start("serve");
        serve.until(|| pod.passes("serve", "readinessProbe"));
        let push = format!(
            r#"curl -fsS --oauth2-bearer '{TOKEN}' -d '{{"userName": "{name}"}}' \
            http://127.0.0.1:8643/scim/v2/Users"#
        );
        cluster.host.sh(&push).succeeds();
        serve
    };
    let serve = serve_and_push("amara");
    publisher.until(|| cluster.get("/snapshot").starts_with("HTTP/1.1 200"));

    let hosts = cluster.pod(&objects, "DaemonSet", "sup-hosts");
    let mut daemon = hosts.start("host");
    let resolves = |name| cluster.host.run("id", &[name]).status.success();
    daemon.until(|| resolves("amara") && hosts.passes("host", "livenessProbe"));
    drop(serve);
    let _serve = serve_and_push("boris");
    daemon.until(|| resolves("boris"));
    assert!(resolves("amara"));
}

#[test]
fn pushes_need_a_token_and_a_word_on_tls() {
    let serve = json!({"serve": {"enabled": true}});
    template(&[&serve])
        .exits(1)
        .complains("serve.token.existingSecret");
    let token = json!({"serve": {"token": {"existingSecret": "push"}}});
    template(&[&serve, &token])
        .exits(1)
        .complains("serve.tlsSecret");
}
