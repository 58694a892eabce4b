use serde_json::json;
use sup_tests::Run;
use sup_tests::kubernetes::Kubernetes;

use super::release::{deploy, find, helm, render};
use super::values::scim;

#[test]
fn the_chart_installs_upgrades_and_grants_only_what_admission_needs() {
    let cluster = Kubernetes::start();
    let kubectl = |line: &str| {
        let mut kubectl = cluster.kubectl();
        kubectl.arg("--namespace=slurm").args(line.split(' ')).run()
    };
    let may = |what: &str| {
        let asked = kubectl(&format!(
            "auth can-i --as=system:serviceaccount:slurm:sup {what}"
        ));
        asked.stdout == "yes\n"
    };
    kubectl("create namespace slurm").succeeds();
    helm(cluster.helm(), "install", &[&scim()]).succeeds();
    assert!(!may("create validatingadmissionpolicies"));
    assert!(!may("get configmaps"));
    let mut example = cluster.kubectl();
    example.args(["create", "--namespace=slurm", "--filename"]);
    example.arg(deploy("login-pod.yaml")).run().succeeds();

    let more = json!({
        "existingSecret": "scim",
        "image": {"pullSecrets": [{"name": "pull"}]},
        "hosts": {"enabled": true, "tolerations": [{"operator": "Exists"}]},
        "config": {"target": {"kubernetes": {"namespaces": ["jobs"]}}},
    });
    helm(cluster.helm(), "upgrade", &[&scim(), &more]).succeeds();
    kubectl("get statefulset/sup-publisher daemonset/sup-hosts service/sup").succeeds();
    assert!(may("update configmaps"));
    assert!(!may("get configmaps/other --namespace=default"));
    assert!(!may("get secrets"));
    assert!(!may("delete validatingadmissionpolicybindings"));
    let policy = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": "sup"},
        "spec": {
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConstraints": {"resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]},
            ]},
            "validations": [{"expression": "true"}],
        },
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, policy.to_string()).unwrap();
    let mut publisher = cluster.kubectl_with(&cluster.service_account_token("slurm", "sup"));
    publisher.args(["create", "--validate=false", "--filename"]);
    publisher.arg(file.path()).run().succeeds();

    // The pod as the StatefulSet's controller would make it, under the strictest standard.
    kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted --overwrite")
        .succeeds();
    let objects = render(&[&scim(), &more]);
    let mut spec =
        find(&objects, "StatefulSet", "sup-publisher")["spec"]["template"]["spec"].clone();
    let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    spec["volumes"].as_array_mut().unwrap().push(claim);
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "publisher"}, "spec": spec});
    cluster.create(&pod).succeeds();

    let live = json!({
        "publisher": {"watch": true},
        "hosts": {"enabled": true, "watch": true},
        "serve": {"enabled": true, "token": {"existingSecret": "push"}, "tlsSecret": "tls"},
        "config": {"target": {"kubernetes": {"namespaces": ["jobs"]}}},
    });
    helm(cluster.helm(), "upgrade", &[&live]).succeeds();
    kubectl("get service/sup-scim").succeeds();

    let kyverno = json!({"config": {"target": {"kubernetes": {"policies": false}}}});
    helm(cluster.helm(), "upgrade", &[&scim(), &more, &kyverno]).succeeds();
    assert!(may("update configmaps") && !may("create validatingadmissionpolicies"));

    let mut uninstall = cluster.helm();
    uninstall.args(["uninstall", "--namespace=slurm", "sup"]);
    uninstall.run().succeeds();
    assert!(!may("update configmaps"));
}
