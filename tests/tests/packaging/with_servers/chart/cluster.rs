//! One host, an identity provider like CoreWeave's on its network, and the chart with SUNK's values.

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::thread::move_into_link_name_space;
use serde_json::{Value, json};
use sup_tests::host::{Host, Layer};
use sup_tests::http::ScriptedHttp;
use sup_tests::scim::{StandIn, TOKEN};
use sup_tests::{Run, artifacts};

use super::pod::{Pod, Running, namespace};
use super::release::{find, render};

const USER: &str = "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser";

pub struct Cluster {
    pub host: Host,
    values: Value,
    signing_key: String,
    directory: Arc<Mutex<StandIn>>,
    _provider: ScriptedHttp,
}

impl Cluster {
    /// In which alice may log in and use sudo.
    pub fn new() -> Self {
        let host = Host::bare(&Layer::LOGIN);
        // A `Host` would otherwise share this folder with the machine.
        host.sh("mount -t tmpfs -o mode=755 tmpfs /opt").succeeds();

        let group = |name, gid| json!({"id": name, "displayName": name, "sunkPosixGroupId": gid, "members": []});
        let groups = vec![group("slurm-users", 30_000), group("slurm-admins", 30_001)];
        let directory = Arc::new(Mutex::new(StandIn {
            ignores_filters: true,
            endpoints: ["/Users", "/CoreWeaveGroups"],
            ..StandIn::plain(Vec::new(), groups)
        }));
        let served = directory.clone();
        let provider = on_network_of(&host, || {
            ScriptedHttp::start(move |request| served.lock().unwrap().reply(request))
        });

        let mut keygen = std::process::Command::new(artifacts::builder());
        let public = keygen
            .arg("keygen")
            .arg(host.path("/run/signing-key"))
            .run();
        let values = json!({
            "publicKeys": [public.succeeds().stdout.trim()],
            "service": {"port": 8080},
            "hosts": {"enabled": true, "interval": 1},
            "nsscache": {
                "enabled": true,
                "existingSecret": "scim",
                "fetchInterval": 1,
                "sudoGroups": ["slurm-admins"],
                "slurmUserProvisioning": {"enabled": true},
                "nsscacheConfig": {"default": {
                    "source": "scim",
                    "scim_base_url": provider.url(),
                    "scim_users_parameters": "filter=active eq \"true\"&groups=slurm-users,slurm-admins",
                }},
            },
        });
        let cluster = Self {
            signing_key: host.read("/run/signing-key"),
            host,
            values,
            directory,
            _provider: provider,
        };
        cluster.add("alice", 20_001, "slurm-admins");
        cluster
    }

    pub fn add(&self, name: &str, uid: u32, group: &str) {
        let key = self.host.key_of(name);
        let mut directory = self.directory.lock().unwrap();
        directory.users.push(json!({
            "id": name,
            "userName": format!("{name}@example.org"),
            USER: {"sunkPosixUsername": name, "sunkPosixUserId": uid, "sunkSshKeys": [key]},
        }));
        let group = directory.groups.iter_mut().find(|it| it["id"] == group);
        let members = group.unwrap()["members"].as_array_mut().unwrap();
        members.push(json!({"value": name}));
    }

    /// The chart's objects with further values, and then the Secrets, the source's last.
    pub fn objects(&self, values: &Value) -> Vec<Value> {
        let secret =
            |name, data| json!({"kind": "Secret", "metadata": {"name": name}, "stringData": data});
        let mut objects = render(&[&self.values, values]);
        objects.push(secret("signing", json!({"signing-key": self.signing_key})));
        objects.push(secret("scim", json!({"nsscache-scim-auth-token": TOKEN})));
        objects
    }

    pub fn pod(&self, objects: &[Value], kind: &str, name: &str) -> Pod<'_> {
        let spec = &find(objects, kind, name)["spec"]["template"]["spec"];
        Pod::new(&self.host, spec, objects)
    }

    /// Starts the publisher's pod, and waits until it is ready.
    pub fn publish(&self, objects: &[Value]) -> ([Running; 2], Pod<'_>) {
        let pod = self.pod(objects, "StatefulSet", "sup-publisher");
        let (mut web, mut publisher) = (pod.start("web"), pod.start("publisher"));
        web.until(|| pod.passes("web", "livenessProbe"));
        publisher.until(|| pod.passes("web", "readinessProbe"));
        ([publisher, web], pod)
    }

    /// What the publisher's web server answers.
    pub fn get(&self, path: &str) -> String {
        let url = format!("http://127.0.0.1:8080{path}");
        self.host.run("curl", &["-si", &url]).succeeds().stdout
    }
}

/// Starts a server where the host's containers can reach it.
pub fn on_network_of<T: Send>(host: &Host, start: impl FnOnce() -> T + Send) -> T {
    let network = File::open(namespace(host, "net")).unwrap();
    let enter_and_start = || {
        move_into_link_name_space(network.as_fd(), None).unwrap();
        start()
    };
    thread::scope(|scope| scope.spawn(enter_and_start).join().unwrap())
}
