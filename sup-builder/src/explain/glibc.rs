//! Who answers for a name on this host. Anybody may ask.

use sup_cache::User;
use sup_io::subprocess::Program;
use sup_model::map_format;
use sup_policy::obstacles::Doubt;

use super::subject::is_same;

/// Why sshd or PAM would not find `cached`, the user of exactly that name.
pub fn lookup_fault(name: &str, cached: Option<&User<'_>>) -> Result<Option<String>, Doubt> {
    // getent would take it for a uid.
    if name.bytes().all(|it| it.is_ascii_digit()) {
        return Ok(None);
    }
    let entry = |database: &str| {
        let reply = Program::new("getent").and_then(|it| it.args(["--", database, name]).reply());
        let line = reply.map_err(|it| Doubt::Failed(it.to_string()))?.stdout;
        let is_theirs = line.split_once(':').is_some_and(|it| is_same(it.0, name));
        Ok(is_theirs.then_some(line))
    };
    let mut expected = Vec::new();
    cached.inspect(|it| map_format::passwd(it, &mut expected));
    let missing = match entry("passwd")? {
        Some(line) if line.as_bytes() != expected => return Err(Doubt::OtherService),
        Some(_) => entry("shadow")?.is_none().then_some("shadow"),
        None => cached.map(|_| "passwd"),
    };
    Ok(missing.map(|it| format!("`getent {it} {name}` gives nothing, though the cache has them")))
}
