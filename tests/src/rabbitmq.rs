//! Debian's RabbitMQ on loopback, with STOMP both plain and over a WebSocket.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;

pub const VHOST: &str = "9a1b2c3d4e5f40718293a4b5c6d7e8f9";
pub const LOGIN: &str = "5c6d7e8f90a14b2c8d3e4f5a6b7c8d9e";

pub struct RabbitMq {
    /// The server, and a port mapper of its own.
    processes: [Process; 2],
    stomp: SocketAddr,
    web_stomp: SocketAddr,
    password: String,
    folder: TempDir,
}

impl RabbitMq {
    /// With a user and queues as Waldur makes them.
    pub fn start(password: &str, queues: &[&str]) -> Self {
        let folder = TempDir::with_prefix("sup-rabbitmq-").unwrap();
        let [stomp, web_stomp, mapper, node] = free_addresses();
        let path = |name: &str| folder.path().join(name);
        let queue = |name| {
            let arguments = json!({"x-message-ttl": 3_600_000, "x-max-length": 10_000});
            json!({"name": name, "vhost": VHOST, "durable": true, "auto_delete": false, "arguments": arguments})
        };
        let definitions = json!({
            "vhosts": [{"name": VHOST}],
            "users": [{"name": LOGIN, "password": password, "tags": ""}],
            "permissions": [{"user": LOGIN, "vhost": VHOST, "configure": ".*", "write": ".*", "read": ".*"}],
            "queues": Vec::from_iter(queues.iter().map(queue)),
        });
        let config = format!(
            r#"[{{rabbit, [{{tcp_listeners, []}}, {{load_definitions, {:?}}}, {{disk_free_limit, 0}}]}},
                {{rabbitmq_stomp, [{{tcp_listeners, [{{"127.0.0.1", {}}}]}}]}},
                {{rabbitmq_web_stomp, [{{tcp_config, [{{ip, {{127,0,0,1}}}}, {{port, {}}}]}}]}}]."#,
            path("definitions.json"),
            stomp.port(),
            web_stomp.port(),
        );
        fs::write(path("definitions.json"), definitions.to_string()).unwrap();
        fs::write(path("rabbitmq.config"), config).unwrap();
        fs::write(path("plugins"), "[rabbitmq_web_stomp].").unwrap();

        let command = |program| {
            let (mut command, log) = (Command::new(program), File::create(path("log")).unwrap());
            command.current_dir(&folder).env("HOME", folder.path());
            command.env("ERL_EPMD_ADDRESS", "127.0.0.1");
            command.env("ERL_EPMD_PORT", mapper.port().to_string());
            command.stdout(log.try_clone().unwrap()).stderr(log);
            command
        };
        let epmd = command("epmd").spawn().unwrap();
        wait_until("epmd listens", || TcpStream::connect(mapper).is_ok());
        let server = command("/usr/lib/rabbitmq/bin/rabbitmq-server")
            // The script then becomes the server, so there is one process to end.
            .env("RUNNING_UNDER_SYSTEMD", "true")
            .env("RABBITMQ_NODENAME", "test@localhost")
            .env("RABBITMQ_DIST_PORT", node.port().to_string())
            .env("RABBITMQ_CONF_ENV_FILE", path("none"))
            .env("RABBITMQ_CONFIG_FILE", path("rabbitmq.config"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", path("plugins"))
            .env("RABBITMQ_MNESIA_BASE", path("data"))
            .env("RABBITMQ_LOG_BASE", folder.path())
            .env("RABBITMQ_LOGS", "-")
            .env(
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                "+S 1 -kernel inet_dist_use_interface {127,0,0,1}",
            )
            .spawn();
        let mut broker = Self {
            processes: [server.unwrap(), epmd].map(Process),
            stomp,
            web_stomp,
            password: password.into(),
            folder,
        };
        // On a busy machine, the whole of it can outlast one wait.
        for stage in [
            "Feature flags",
            "Starting broker",
            "Server startup complete",
        ] {
            wait_until(stage, || {
                let has_ended = broker.processes[0].try_wait().unwrap().is_some();
                let log = fs::read_to_string(broker.folder.path().join("log")).unwrap();
                assert!(!has_ended, "{log}");
                log.contains(stage)
            });
        }
        broker
    }

    /// Its path is `/ws`.
    pub fn web_stomp(&self) -> SocketAddr {
        self.web_stomp
    }

    /// As Waldur does: over plain STOMP, to a queue that is there.
    pub fn publish(&self, queue: &str, body: &str) {
        let (mut stream, password) = (TcpStream::connect(self.stomp).unwrap(), &self.password);
        let frames = format!(
            "CONNECT\naccept-version:1.2\nhost:{VHOST}\nlogin:{LOGIN}\npasscode:{password}\n\n\0\
             SEND\ndestination:/amq/queue/{queue}\ncontent-type:application/json\nreceipt:1\n\n{body}\0"
        );
        stream.write_all(frames.as_bytes()).unwrap();
        let reply = BufReader::new(stream).split(0).nth(1).unwrap().unwrap();
        assert!(reply.trim_ascii().starts_with(b"RECEIPT"), "{reply:?}");
    }
}
