//! A UUID as Waldur writes one: 32 digits.

pub struct Uuid(pub String);

impl Uuid {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = Self::digits(text);
        let is_uuid = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_uuid.then_some(Self(digits))
    }

    /// The form in which two spellings compare equal.
    pub fn digits(text: &str) -> String {
        text.replace('-', "").to_ascii_lowercase()
    }
}
