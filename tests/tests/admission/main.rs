//! `[target.kubernetes]`, against a real kube-apiserver.

use sup_tests::Run;
use sup_tests::kubernetes::Kubernetes;

#[test]
fn a_user_has_no_rights_until_granted() {
    let cluster = Kubernetes::start();
    cluster.helm().arg("list").run().succeeds();
    let mut kubectl = cluster.kubectl_with(&Kubernetes::token("alice"));
    let outcome = kubectl.args(["get", "pods"]).run();
    outcome.exits(1).complains("User \"alice\" cannot list");
}
