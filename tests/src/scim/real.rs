//! PyPI's scim2-server, with POSIX extensions for users and groups.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{POSIX_GROUP, POSIX_USER, TOKEN};
use crate::artifacts;
use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;

const CORE: &str = "urn:ietf:params:scim:schemas:core:2.0";

pub struct Scim2Server {
    process: Process,
    address: SocketAddr,
    /// The server's own ids, by those that the test gave.
    ids: HashMap<String, String>,
    folder: TempDir,
}

impl Scim2Server {
    /// Pages by index, and by cursor when asked if `has_cursors`.
    pub fn start(has_cursors: bool) -> Self {
        let venv = artifacts::target_dir("python-peers");
        // Another process may take the port between its choice and the server's start.
        for _ in 0..5 {
            let folder = TempDir::with_prefix("sup-scim-").unwrap();
            write_settings(&venv, folder.path(), has_cursors);
            let [address] = free_addresses();
            let log = File::create(folder.path().join("log")).unwrap();
            let process = Command::new(venv.join("bin/scim2-server"))
                .current_dir(&folder)
                .args([
                    "--hostname",
                    "127.0.0.1",
                    "--port",
                    &address.port().to_string(),
                ])
                .args(["--bearer-token", TOKEN, "--schema", "schemas.json"])
                .args(["--resource-type", "types.json"])
                .args(["--service-provider-config", "config.json"])
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn();
            let mut server = Self {
                process: Process(process.unwrap()),
                address,
                ids: HashMap::new(),
                folder,
            };
            let is_up = |server: &Self| server.log().contains("Serving SCIM");
            wait_until("scim2-server listens", || {
                is_up(&server) || server.process.try_wait().unwrap().is_some()
            });
            if is_up(&server) {
                return server;
            }
            assert!(server.log().contains("already in use"), "{}", server.log());
        }
        panic!("scim2-server finds no free port");
    }

    pub fn url(&self) -> String {
        format!("http://{}/v2", self.address)
    }

    /// Creates users and groups as [`super::user`] and [`super::group`] make them, members first.
    pub fn add(&mut self, resources: impl IntoIterator<Item = Value>) {
        for resource in resources {
            let given_id = resource["id"].as_str().unwrap().to_owned();
            let (endpoint, body) = self.prepared(resource);
            let created: Value = self.send("POST", endpoint, &body).parse().unwrap();
            self.ids
                .insert(given_id, created["id"].as_str().unwrap().into());
        }
    }

    pub fn replace(&self, resource: Value) {
        let id = &self.ids[resource["id"].as_str().unwrap()];
        let (endpoint, body) = self.prepared(resource);
        self.send("PUT", &format!("{endpoint}/{id}"), &body);
    }

    pub fn delete_user(&self, name: &str) {
        let id = &self.ids[&format!("id-{name}")];
        self.send("DELETE", &format!("Users/{id}"), "");
    }

    fn prepared(&self, mut resource: Value) -> (&'static str, String) {
        let (endpoint, schemas) = match resource.get("userName") {
            Some(_) => ("Users", [&format!("{CORE}:User"), POSIX_USER]),
            None => ("Groups", [&format!("{CORE}:Group"), POSIX_GROUP]),
        };
        resource["schemas"] = json!(schemas);
        resource.as_object_mut().unwrap().remove("id");
        let members = resource.get_mut("members").and_then(Value::as_array_mut);
        for member in members.into_iter().flatten() {
            member["value"] = self.ids[member["value"].as_str().unwrap()].as_str().into();
        }
        (endpoint, resource.to_string())
    }

    fn send(&self, method: &str, path: &str, body: &str) -> String {
        let request = format!(
            "{method} /v2/{path} HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/scim+json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.0 2"), "{request}\n{reply}");
        reply.split_once("\r\n\r\n").unwrap().1.into()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }
}

fn write_settings(venv: &Path, folder: &Path, has_cursors: bool) {
    let mut libraries = fs::read_dir(venv.join("lib")).expect("run scripts/install-python-peers");
    let library = libraries.next().unwrap().unwrap().path();
    let default = |name: &str| -> Value {
        let path = format!("site-packages/scim2_server/resources/default-{name}.json");
        fs::read_to_string(library.join(path))
            .unwrap()
            .parse()
            .unwrap()
    };
    let write = |name, value: Value| fs::write(folder.join(name), value.to_string()).unwrap();

    let attribute =
        |name, kind| json!({ "name": name, "type": kind, "multiValued": name == "sshKeys" });
    let of_users = [
        attribute("uidNumber", "integer"),
        attribute("gidNumber", "integer"),
        attribute("home", "string"),
        attribute("shell", "string"),
        attribute("sshKeys", "string"),
    ];
    let mut schemas = default("schemas");
    schemas.as_array_mut().unwrap().extend([
        json!({ "id": POSIX_USER, "name": "PosixUser", "attributes": of_users }),
        json!({ "id": POSIX_GROUP, "name": "PosixGroup", "attributes": [of_users[1]] }),
    ]);
    write("schemas.json", schemas);

    let mut types = default("resource-types");
    for (place, extension) in [POSIX_USER, POSIX_GROUP].into_iter().enumerate() {
        types[place]["schemaExtensions"] = json!([{ "schema": extension, "required": false }]);
    }
    write("types.json", types);

    let mut config = default("service-provider-config");
    config["pagination"] = json!({ "index": true, "cursor": has_cursors });
    write("config.json", config);
}
