//! Temporary keys for S3, from stand-ins for STS, a container's agent and EC2's metadata service.

use serde_json::json;
use sup_tests::http::{Reply, Request, ScriptedHttp};
use sup_tests::{Certificate, Outcome, Run, Site};

const TOKEN: &str = "hunter2-token";
const SECRET: &str = "hunter2-secret";

/// All three services and the bucket `people`. The key's id tells which service gave it.
fn cloud(request: &Request) -> Reply {
    let key = |id: &str, token: &str| {
        Reply::json(&json!({ "AccessKeyId": id, "SecretAccessKey": SECRET, "Token": token }))
    };
    let has_session = request.header("X-aws-ec2-metadata-token") == Some("session");
    match (&*request.method, request.path.rsplit('/').next().unwrap()) {
        ("POST", "sts") => sts(request),
        ("GET", "open") => key("open", "temporary"),
        // CoreWeave's has no session token.
        ("GET", "agent") if request.header("Authorization") == Some(TOKEN) => key("agent", ""),
        ("GET", "junk") => Reply::json(&json!({ "SecretAccessKey": SECRET })),
        ("PUT", "token")
            if request
                .header("X-aws-ec2-metadata-token-ttl-seconds")
                .is_some() =>
        {
            Reply::ok("session")
        }
        ("GET", "") if has_session && request.path.ends_with("iam/security-credentials/") => {
            Reply::ok("node-role\n")
        }
        ("GET", "node-role") if has_session => key("instance", "temporary"),
        ("GET", "passwd") => {
            Reply::json(&json!([{ "Key": "u0", "Value": { "uid": 700_000, "gid": 700_000 } }]))
        }
        _ => Reply::status(401),
    }
}

fn sts(request: &Request) -> Reply {
    let field = |name| request.parameter(name).unwrap_or_default();
    let token = field("WebIdentityToken");
    if token != TOKEN || field("Action") != "AssumeRoleWithWebIdentity" {
        let error = format!("<Code>InvalidIdentityToken</Code><Message>Bad {token}</Message>");
        let body = format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>");
        return Reply::ok(body).with_status(400);
    }
    Reply::ok(format!(
        "<AssumeRoleWithWebIdentityResponse xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\">\
         <AssumeRoleWithWebIdentityResult><Audience>a</Audience><Credentials>\
         <SessionToken>temporary</SessionToken><SecretAccessKey>{SECRET}</SecretAccessKey>\
         <Expiration>2099-01-01T00:00:00Z</Expiration><AccessKeyId>{}</AccessKeyId>\
         </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
        field("RoleSessionName")
    ))
}

struct Cloud {
    site: Site,
    server: ScriptedHttp,
}

impl Cloud {
    fn start() -> Self {
        let (site, server) = (Site::new(), ScriptedHttp::start(cloud));
        let source = "type = 's3'\nbucket = 'people'\npasswd_object = 'passwd'\nretries = 0";
        let source = format!("[source]\n{source}\nendpoint = '{}'", server.url());
        site.write("sup.toml", source)
            .write("token", format!("{TOKEN}\n"));
        Self { site, server }
    }

    /// `variables` is as on a command line. Whatever they say, the fallbacks are the stand-in too.
    fn sync(&self, variables: &str) -> Outcome {
        let (mut sync, url) = (self.site.builder(&["sync"]), self.server.url());
        sync.env_clear().current_dir(self.site.path(""));
        sync.env("SUP_DIR", self.site.path("var"));
        sync.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &url);
        sync.env("AWS_ENDPOINT_URL_STS", format!("{url}/sts"));
        let variables = variables.replace("CLOUD", &url);
        sync.envs(variables.split(' ').filter_map(|it| it.split_once('=')));
        sync.run().never_shows("hunter2")
    }
}

/// The key's id and session token in the last request for the map.
fn signer(server: &ScriptedHttp) -> (String, Option<String>) {
    let request = server.take_requests().pop().unwrap();
    let scope = request.parameter("X-Amz-Credential").unwrap();
    let id = scope.split('/').next().unwrap().into();
    (id, request.parameter("X-Amz-Security-Token"))
}

const ROLE: &str = "AWS_ROLE_ARN=arn:aws:iam::1:role/sup AWS_WEB_IDENTITY_TOKEN_FILE=token";
const AGENT: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI=CLOUD/agent";

#[test]
fn the_hosts_service_is_asked_only_if_allowed_and_never_through_a_proxy() {
    let cloud = Cloud::start();
    let refusal = cloud.sync(AGENT).exits(2);
    refusal.complains("AWS_CONTAINER_CREDENTIALS_FULL_URI, set instance_credentials = true");
    assert!(cloud.server.take_requests().is_empty());

    let proxy = ScriptedHttp::start(self::cloud);
    let settings = format!(
        "source = {{ instance_credentials = true, proxy = '{}' }}",
        proxy.url()
    );
    cloud.site.configure(&settings);
    for (variables, id, token) in [
        (String::new(), "instance", Some("temporary")),
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=CLOUD/open".into(),
            "open",
            Some("temporary"),
        ),
        (
            format!("{AGENT} AWS_CONTAINER_AUTHORIZATION_TOKEN={TOKEN}"),
            "agent",
            None,
        ),
        (
            format!(
                "{AGENT} AWS_CONTAINER_AUTHORIZATION_TOKEN=old AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token"
            ),
            "agent",
            None,
        ),
    ] {
        cloud.sync(&variables).succeeds();
        assert!(!cloud.server.take_requests().is_empty());
        assert_eq!(signer(&proxy), (id.into(), token.map(String::from)));
    }
}

#[test]
fn a_service_that_gives_no_key_is_named_with_its_own_remedy() {
    let cloud = Cloud::start();
    cloud.site.write("token", "hunter2-stale");
    let refusal = cloud.sync(ROLE).exits(1).complains("InvalidIdentityToken");
    refusal.complains("trusts the token in AWS_WEB_IDENTITY_TOKEN_FILE");
    let refusal = cloud
        .sync(&format!("{ROLE} AWS_ENDPOINT_URL_STS=sts"))
        .exits(2);
    refusal.complains("AWS_ENDPOINT_URL_STS is no http");

    cloud.site.configure("source.instance_credentials = true");
    for (variables, status, complaint) in [
        (
            AGENT.into(),
            1,
            "the token in AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
        ),
        (
            format!("{AGENT} AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=absent"),
            1,
            "token in absent",
        ),
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=CLOUD/junk".into(),
            1,
            "holds none",
        ),
        ("AWS_EC2_METADATA_DISABLED=true".into(), 2, "forbids"),
    ] {
        cloud.sync(&variables).exits(status).complains(complaint);
    }
}

#[test]
fn sts_gets_the_proxy_and_the_ca_even_if_the_bucket_needs_none() {
    let (cloud, proxy) = (Cloud::start(), ScriptedHttp::start(self::cloud));
    cloud
        .site
        .configure(&format!("source.proxy = '{}'", proxy.url()));
    cloud
        .sync(&format!("{ROLE} AWS_ROLE_SESSION_NAME=node7"))
        .succeeds();
    assert_eq!(signer(&proxy), ("node7".into(), Some("temporary".into())));
    assert!(cloud.server.take_requests().is_empty());

    let (authority, other) = (Certificate::authority(), Certificate::authority());
    let sts = ScriptedHttp::start_tls(&authority.issue("IP:127.0.0.1"), sts);
    let role = format!("{ROLE} AWS_ENDPOINT_URL_STS={}", sts.url());
    let bundle = |ca: &Certificate| format!("{role} AWS_CA_BUNDLE={}", ca.path().display());
    cloud.site.configure("");
    cloud
        .sync(&bundle(&other))
        .exits(1)
        .complains("not from a trusted CA");
    cloud.sync(&bundle(&authority)).succeeds();
    cloud
        .site
        .configure(&format!("source.ca_file = {:?}", authority.path()));
    cloud.sync(&bundle(&other)).succeeds();
    assert_eq!(signer(&cloud.server).0, "WebIdentitySession");
}
