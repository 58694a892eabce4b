//! The chart, rendered as the release `sup` in the namespace `slurm`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Deserializer, Value, json};
use sup_tests::kubernetes::program;
use sup_tests::{Outcome, Run, artifacts};
use tempfile::NamedTempFile;

pub const IMAGE: &str = "sup:0.2.0";

pub fn deploy(name: &str) -> PathBuf {
    artifacts::checkout().join("deploy").join(name)
}

/// Runs `helm install`, `upgrade` or `template` with `values` over the required ones.
pub fn helm(mut helm: Command, verb: &str, values: &[&Value]) -> Outcome {
    let required = json!({
        "image": {"repository": "sup"},
        "signingKey": {"existingSecret": "signing"},
        "publicKeys": ["a public key"],
    });
    helm.args([verb, "--namespace", "slurm", "sup"]);
    helm.arg(deploy("chart"));
    let files = Vec::from_iter([&required].iter().chain(values).map(file_of));
    for file in &files {
        helm.arg("--values").arg(file.path());
    }
    helm.run()
}

pub fn template(values: &[&Value]) -> Outcome {
    helm(offline("helm"), "template", values)
}

pub fn render(values: &[&Value]) -> Vec<Value> {
    objects_in(file_of(&template(values).succeeds().stdout).path())
}

pub fn objects_in(yaml: &Path) -> Vec<Value> {
    let mut kubectl = offline("kubectl");
    kubectl.args(["label", "--local", "--output=json", "read=yes", "-f"]);
    let json = kubectl.arg(yaml).run().succeeds().stdout;
    let objects = Deserializer::from_str(&json).into_iter();
    objects.map(Result::unwrap).collect()
}

#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = (objects.iter()).find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name}"))
}

fn offline(name: &str) -> Command {
    let mut command = Command::new(program(name));
    command.env_clear().env("HOME", "/nonexistent");
    command
}

fn file_of(contents: &impl ToString) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents.to_string()).unwrap();
    file
}
