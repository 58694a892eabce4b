//! Settings, and finding the API server.

use std::fs;

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{PrivateEtc, Run, Site, artifacts};

use super::bridge::{Bridge, PASSWD};

#[test]
fn a_pod_needs_no_address_and_can_keep_the_parameters_alone() {
    let Bridge { cluster, site } = &Bridge::start();
    site.configure("[target.kubernetes]\nnamespaces = 'jobs'\nname = 'lab'\npolicies = false\n");
    site.write("pod/ca.crt", fs::read(cluster.ca_file()).unwrap());
    site.write("pod/token", fs::read(site.path("token")).unwrap());
    site.write("pod/namespace", "sup");
    let pod = PrivateEtc::new(site).setup(&format!(
        "mkdir -p /run/secrets/kubernetes.io && cp -R {} /run/secrets/kubernetes.io/serviceaccount",
        site.path("pod").display()
    ));
    let mut sync = pod.command(artifacts::builder());
    sync.arg("-c").arg(site.path("sup.toml")).arg("sync");
    sync.env_remove("KUBERNETES_SERVICE_HOST");
    sync.run().exits(4).complains("this is no pod");
    let (_, port) = cluster.url().rsplit_once(':').unwrap();
    sync.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    sync.env("KUBERNETES_SERVICE_PORT", port);
    sync.run().succeeds().never_shows("Policy");
    let mut kubectl = cluster.kubectl();
    kubectl.args(["get", "-n", "sup", "configmaps", "-o", "yaml"]);
    kubectl.run().says("lab-users-15").says("alice:alice sup");
}

#[test]
fn unsafe_settings_are_refused() {
    for (settings, why) in [
        ("", "namespaces"),
        ("namespaces = []", "at least one"),
        (
            "namespaces = 'a'\nscheduler_names = 'default-scheduler'",
            "other than",
        ),
        (
            "namespaces = 'a'\nscheduler_names = 'slurm-*'",
            "a scheduler's name",
        ),
        ("namespaces = 'a/b'", "lower-case letters"),
        (
            "namespaces = 'a'\nparameters_namespace = 'a'",
            "could edit the parameters",
        ),
        ("namespaces = 'a'\nexempt_users = '*'", "the start of one"),
        ("namespaces = 'a'\ndefault_account = 'root'", "root account"),
        ("namespaces = 'a'\nurl = 'http://api.invalid'", "in clear"),
    ] {
        let site = Site::new();
        site.configure(&format!("[target.kubernetes]\n{settings}"));
        site.builder(&["config"]).run().exits(2).complains(why);
    }
}

#[test]
fn a_server_that_is_silent_or_no_api_server_fails_the_target_alone() {
    let silent = ScriptedHttp::start(|_| Reply::silence());
    let other = ScriptedHttp::start(|_| Reply::ok("[1]"));
    for (server, why) in [
        (silent, "not done after 1s"),
        (other, "is no Kubernetes object"),
    ] {
        let site = Site::new();
        site.map("passwd", PASSWD).configure(&format!(
            "[target.kubernetes]\nnamespaces = 'jobs'\nparameters_namespace = 'sup'\n\
             url = '{}'\ndeadline = '1s'\n",
            server.url()
        ));
        site.sync().exits(4).complains(why);
        assert_eq!(site.id_of("passwd", "alice"), 5001);
    }
}
