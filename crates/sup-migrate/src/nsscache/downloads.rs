//! The sources `http` and `s3`, which fetch a document for each map.

use sup_config::ConfigError;

use super::maps::Maps;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

pub fn translate_http(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    out.copy(
        "source.passwd_url",
        Some(require_users(maps, "http_passwd_url")?),
    );
    for map in maps.all() {
        let url = map.require(&format!("http_{}_url", map.name))?;
        out.copy(&format!("source.{}_url", map.name), Some(url));
    }
    maps.require_same_everywhere(&["http_http_proxy"], out);
    if let Some(proxy) = maps.users.get("http_http_proxy") {
        // curl takes a bare host and port.
        let scheme = if proxy.value.contains("://") {
            ""
        } else {
            "http://"
        };
        out.set("source.proxy", format!("{scheme}{}", proxy.value), proxy);
    }
    carry_hashes(maps, out);
    maps.translate_retries("http", out)
}

pub fn translate_s3(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let bucket = maps.users.require("s3_bucket")?;
    maps.require_same_everywhere(&["s3_bucket"], out);
    out.copy("source.bucket", Some(bucket));
    out.copy(
        "source.passwd_object",
        Some(require_users(maps, "s3_passwd_object")?),
    );
    for map in maps.all() {
        if map.name == "netgroup" {
            out.remark(
                Weight::Gap,
                &maps.listed,
                "lists netgroup, which s3 does not have",
            );
            continue;
        }
        let object = map.require(&format!("s3_{}_object", map.name))?;
        out.copy(&format!("source.{}_object", map.name), Some(object));
    }
    carry_hashes(maps, out);
    let advice = "is read with the credentials in the AWS_* variables. \
        For an instance's role, set [source] instance_credentials = true";
    out.remark(Weight::Advice, bucket, advice);
    Ok(())
}

fn require_users<'a>(maps: &'a Maps, option: &str) -> Result<&'a Opt, ConfigError> {
    if maps.get("passwd").is_none() && maps.users.get(option).is_none() {
        let why =
            format!("lacks passwd, but SUP must read the users to make any map. Set `{option}`");
        return Err(maps.listed.invalid(&why));
    }
    maps.users.require(option)
}

/// nsscache's shadow map holds the source's hashes, and logins may depend on them.
pub fn carry_hashes(maps: &Maps, out: &mut Translation) {
    if maps.get("shadow").is_some() {
        out.set("source.password_hashes", true, &maps.listed);
    }
}
