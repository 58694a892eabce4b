//! `sup-builder serve`, and a provider's side of a connection to it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::TOKEN;
use crate::Site;
use crate::loopback::wait_until;
use crate::process::Process;

/// It is killed when this is dropped.
pub struct Receiver {
    process: Process,
    pub url: String,
}

impl Site {
    /// A site that takes pushes on a free port, with [`TOKEN`].
    pub fn for_pushes() -> Self {
        let site = Self::new();
        site.write("token", TOKEN).write(
            "sup.toml",
            "[source]\ntype = 'scim-push'\nlisten = '127.0.0.1:0'\ntoken_file = 'token'\n\
             [accounts]\nid_pool = '200000-299999'\n",
        );
        site
    }

    /// Both streams of the last `serve`.
    pub fn serve_log(&self) -> String {
        fs::read_to_string(self.path("serve.log")).unwrap()
    }

    pub fn serve(&self, flags: &[&str]) -> Receiver {
        let log = File::create(self.path("serve.log")).unwrap();
        let mut serve = self.builder(&["serve"]);
        serve
            .args(flags)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut receiver = Receiver {
            process: Process(serve.spawn().unwrap()),
            url: String::new(),
        };
        wait_until("serve listens", || {
            let has_ended = receiver.process.try_wait().unwrap().is_some();
            let log = self.serve_log();
            assert!(!has_ended, "{log}");
            let url = log.split_once("listening on ");
            let url = url.and_then(|(_, rest)| rest.split_once('\n'));
            receiver.url = url.unwrap_or_default().0.into();
            url.is_some()
        });
        receiver
    }
}

impl Receiver {
    pub fn address(&self) -> &str {
        self.url.split('/').nth(2).unwrap()
    }

    pub fn connect(&self) -> Pusher {
        let host = self.address().to_owned();
        let stream = TcpStream::connect(&host).unwrap();
        stream.set_nodelay(true).unwrap();
        Pusher {
            stream: BufReader::new(stream),
            host,
            token: TOKEN.into(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn hang_up(&self) {
        kill_process(Pid::from_child(&self.process), Signal::HUP).unwrap();
    }

    pub fn terminate(mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.process.wait().unwrap()
    }
}

/// One connection, kept open.
pub struct Pusher {
    stream: BufReader<TcpStream>,
    host: String,
    pub token: String,
}

impl Pusher {
    /// `request` is such as `GET /Users?filter=id pr`. The reply must have `status`.
    #[track_caller]
    pub fn send(&mut self, request: &str, body: &str, status: u16) -> Value {
        self.send_bytes(request, body.as_bytes(), status)
    }

    #[track_caller]
    pub fn send_bytes(&mut self, request: &str, body: &[u8], status: u16) -> Value {
        let (method, path) = request.split_once(' ').unwrap();
        let path = path.replace(' ', "%20").replace('"', "%22");
        let (host, token, length) = (&self.host, &self.token, body.len());
        let message = format!(
            "{method} /scim/v2{path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/scim+json\r\nContent-Length: {length}\r\n\r\n"
        );
        self.stream
            .get_mut()
            .write_all(&[message.as_bytes(), body].concat())
            .unwrap();

        let lines = self.stream.by_ref().lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let mut reply = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
        self.stream.read_exact(&mut reply).unwrap();
        let reply = String::from_utf8(reply).unwrap();
        assert_eq!(head[0][9..12], status.to_string(), "{request}: {reply}");
        if status == 204 {
            return Value::Null;
        }
        assert_eq!(header("content-type: "), Some("application/scim+json"));
        let reply: Value = reply.parse().unwrap();
        if status >= 400 {
            assert_eq!(reply["status"], status.to_string());
        }
        reply
    }

    #[track_caller]
    pub fn get(&mut self, path: &str) -> Value {
        self.send(&format!("GET {path}"), "", 200)
    }

    /// Gives the new id.
    #[track_caller]
    pub fn create(&mut self, endpoint: &str, resource: Value) -> String {
        let created = self.send(&format!("POST {endpoint}"), &resource.to_string(), 201);
        created["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn add_user(&mut self, name: &str) -> String {
        self.create("/Users", json!({"userName": format!("{name}@example.org")}))
    }

    #[track_caller]
    pub fn patch(&mut self, path: &str, operations: Value, status: u16) -> Value {
        let body = json!({
            "schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"],
            "Operations": operations,
        });
        self.send(&format!("PATCH {path}"), &body.to_string(), status)
    }
}
