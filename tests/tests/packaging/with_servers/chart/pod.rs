//! A kubelet's part: volumes with their modes and fsGroup, and containers with their own root
//! folder, user and capabilities. All are on the network of one `Host`, and end with it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde_json::Value;
use sup_tests::host::{Host, Layer};
use sup_tests::loopback::wait_until;
use sup_tests::{Outcome, Run};
use tempfile::TempDir;

use super::image;
use super::release::{IMAGE, find};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Mounts a root folder at `$dir/root`. Changes to the system's folders go to `$dir`.
const MOUNT_ROOT: &str = r#"
root=$dir/root
mkdir -p "$root"
mount --bind "$root" "$root"
for top in etc usr var; do
    mkdir -p "$dir/$top" "$dir/work/$top" "$root/$top"
    mount -t overlay overlay \
        -o "lowerdir=$layer/$top:/$top,upperdir=$dir/$top,workdir=$dir/work/$top" "$root/$top"
done
for link in bin sbin lib lib64; do ln -sfn "usr/$link" "$root/$link"; done
mkdir -p "$root/proc" "$root/dev" "$root/run" "$root/home" "$root/tmp"
chmod 1777 "$root/tmp"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
"#;

const START: &str = r#"
rm -f "$root/etc/hosts"
echo '127.0.0.1 localhost sup.slurm.svc' >"$root/etc/hosts"
while [ "$1" != -- ]; do
    mkdir -p "$root$2"
    mount --bind -o "$3" "$1" "$root$2"
    shift 3
done
shift
for top in $read_only; do mount -o remount,bind,ro "$root$top"; done
exec chroot "$root" "$@"
"#;

pub struct Pod<'a> {
    host: &'a Host,
    pub spec: Value,
    folder: TempDir,
}

impl<'a> Pod<'a> {
    /// `objects` has the ConfigMaps and Secrets. A volume that `spec` lacks is a fresh claim.
    pub fn new(host: &'a Host, spec: &Value, objects: &[Value]) -> Self {
        let (spec, folder) = (spec.clone(), TempDir::with_prefix("sup-pod-").unwrap());
        let pod = Self { host, spec, folder };
        pod.project(objects);
        pod
    }

    /// Brings the volumes of ConfigMaps and Secrets up to date.
    pub fn project(&self, objects: &[Value]) {
        for volume in list(&self.spec["volumes"]) {
            let (source, data) = if let Some(map) = volume.get("configMap") {
                (map, &find(objects, "ConfigMap", text(&map["name"]))["data"])
            } else if let Some(secret) = volume.get("secret") {
                let name = text(&secret["secretName"]);
                (secret, &find(objects, "Secret", name)["stringData"])
            } else {
                continue;
            };
            let folder = self.volume(text(&volume["name"]));
            for (key, contents) in data.as_object().unwrap() {
                let item = list(&source["items"]).iter().find(|it| it["key"] == **key);
                let draft = folder.join(".draft");
                fs::write(&draft, text(contents)).unwrap();
                self.hand_over(&draft, number(&source["defaultMode"]).unwrap_or(0o644));
                let name = item.map_or(key.as_str(), |it| text(&it["path"]));
                fs::rename(draft, folder.join(name)).unwrap();
            }
        }
    }

    /// A volume, or a subPath of one.
    pub fn volume(&self, name: &str) -> PathBuf {
        let folder = self.folder.path().join("volumes").join(name);
        if !folder.exists() {
            fs::create_dir_all(&folder).unwrap();
            self.hand_over(&folder, self.fs_group().map_or(0o777, |_| 0o2777));
        }
        folder
    }

    fn fs_group(&self) -> Option<u32> {
        number(&self.spec["securityContext"]["fsGroup"])
    }

    fn hand_over(&self, path: &Path, mode: u32) {
        chown(path, None, self.fs_group()).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    fn container(&self, name: &str) -> &Value {
        let all = ["initContainers", "containers"].map(|key| list(&self.spec[key]));
        let mut all = all.into_iter().flatten();
        all.find(|it| it["name"] == name).unwrap()
    }

    fn command(&self, name: &str, words: &[&str]) -> Command {
        let container = self.container(name);
        let security = &container["securityContext"];
        let layer = match text(&container["image"]) {
            IMAGE => image::layer().into(),
            _ => Layer::LOGIN.folder(),
        };
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", PATH).env("layer", layer);
        command.env("dir", TempDir::new_in(&self.folder).unwrap().keep());
        if security["readOnlyRootFilesystem"] == true {
            command.env("read_only", "/ /etc /usr /var");
        }
        for variable in list(&container["env"]) {
            command.env(text(&variable["name"]), text(&variable["value"]));
        }
        for kind in ["net", "pid", "uts"] {
            command.arg(format!("--{kind}={}", namespace(self.host, kind).display()));
        }
        command.args(["unshare", "--mount"]);
        if self.spec["hostPID"] != true {
            command.args(["--pid", "--kill-child"]);
        }
        command.args(["sh", "-ec", &format!("{MOUNT_ROOT}{START}"), "sh"]);
        for mount in list(&container["volumeMounts"]) {
            let part = mount["subPath"].as_str().unwrap_or_default();
            command.arg(self.volume(&format!("{}/{part}", text(&mount["name"]))));
            let access = if mount["readOnly"] == true {
                "ro"
            } else {
                "rw"
            };
            command.args([text(&mount["mountPath"]), access]);
        }
        command.args(["--", "setpriv"]);
        if security["capabilities"]["drop"][0] == "ALL" {
            command.args(["--bounding-set=-all", "--no-new-privs"]);
        }
        for (flag, key) in [("--reuid", "runAsUser"), ("--regid", "runAsGroup")] {
            let id = number(&security[key]).or(number(&self.spec["securityContext"][key]));
            command.args([flag, &id.unwrap_or(0).to_string()]);
        }
        command.arg(format!("--groups={}", self.fs_group().unwrap_or(0)));
        command.args(words);
        command
    }

    /// Runs a container to its end.
    pub fn run(&self, name: &str) -> Outcome {
        self.exec(name, &words(&self.container(name)["command"]))
    }

    /// Runs another command in a container of the same image, volumes and rights.
    pub fn exec(&self, name: &str, words: &[&str]) -> Outcome {
        self.command(name, words).run()
    }

    /// Whether it passes a probe, such as `livenessProbe`. One that it lacks passes.
    pub fn passes(&self, name: &str, probe: &str) -> bool {
        let container = self.container(name);
        let Some(probe) = container.get(probe) else {
            return true;
        };
        let outcome = if let Some(get) = probe.get("httpGet") {
            let mut ports = list(&container["ports"]).iter();
            let port = &ports.find(|it| it["name"] == get["port"]).unwrap()["containerPort"];
            let url = format!("http://127.0.0.1:{port}{}", text(&get["path"]));
            self.host.run("curl", &["--silent", "--fail", &url])
        } else if let Some(socket) = probe.get("tcpSocket") {
            let mut ports = list(&container["ports"]).iter();
            let port = &ports.find(|it| it["name"] == socket["port"]).unwrap()["containerPort"];
            (self.host).run("bash", &["-c", &format!(": </dev/tcp/127.0.0.1/{port}")])
        } else {
            self.exec(name, &words(&probe["exec"]["command"]))
        };
        outcome.status.success()
    }

    pub fn start(&self, name: &str) -> Running {
        let log = self.folder.path().join(format!("{name}.log"));
        let file = File::create(&log).unwrap();
        let mut command = self.command(name, &words(&self.container(name)["command"]));
        command.stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.stdin(Stdio::null()).process_group(0).spawn();
        let child = child.unwrap();
        Running { child, log }
    }
}

pub struct Running {
    child: Child,
    log: PathBuf,
}

impl Running {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Fails with the container's log if it exits first.
    #[track_caller]
    pub fn until(&mut self, mut has_happened: impl FnMut() -> bool) {
        let started = Instant::now();
        while !has_happened() {
            let is_running = self.child.try_wait().unwrap().is_none();
            let is_stuck = started.elapsed() > Duration::from_secs(120);
            assert!(is_running && !is_stuck, "in vain:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let group = Pid::from_child(&self.child);
            let _ = kill_process_group(group, Signal::KILL);
            let _ = self.child.wait();
            // That was only nsenter. Until the server itself has gone, its port passes a probe.
            wait_until("the container has ended", || {
                test_kill_process_group(group).is_err()
            });
        }
    }
}

pub fn namespace(host: &Host, kind: &str) -> PathBuf {
    host.path("").with_file_name("ns").join(kind)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn words(value: &Value) -> Vec<&str> {
    list(value).iter().map(text).collect()
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64().map(|it| it.try_into().unwrap())
}
