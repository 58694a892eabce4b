//! The variables that AWS's own tools read.

use crate::http::HttpUrl;

/// Looks one up. Tests have their own.
#[derive(Clone, Copy)]
pub struct Environment<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Environment<'_> {
    pub const OF_PROCESS: Environment<'static> = Environment(&|name| std::env::var(name).ok());

    /// An empty one is not set.
    pub fn get(self, name: &str) -> Option<String> {
        (self.0)(name).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set, with its name.
    pub fn first(self, names: &[&'static str]) -> Option<(&'static str, String)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }

    pub fn is(self, name: &str, word: &str) -> bool {
        (self.get(name)).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    /// Like `first`, for variables that take the place of one of Amazon's services.
    pub fn endpoint(self, names: &[&'static str]) -> Option<(&'static str, String)> {
        let is_ignored = self.is("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
        self.first(names).filter(|_| !is_ignored)
    }
}

/// The error names the variable but not its value, which may hold a password.
pub fn url((name, value): (&str, String)) -> Result<HttpUrl, String> {
    HttpUrl::parse(&value).ok_or_else(|| format!("{name} is no http:// or https:// URL"))
}

/// Amazon's own address for a service.
pub fn amazons(service: &str, region: &str) -> String {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("https://{service}.{region}.amazonaws.com{country}")
}
