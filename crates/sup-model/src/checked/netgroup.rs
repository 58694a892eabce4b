/// `innetgr` offers 1,024 bytes for a triple, and takes a longer one for the end of the group.
const MAX_FIELD_BYTES: usize = 255;

/// A member of a netgroup: host, user and domain. An empty field matches anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Triple([Box<str>; 3]);

impl Triple {
    /// Reads `(host,user,domain)`.
    pub fn new(text: &str) -> Option<Self> {
        let inner = text.trim().strip_prefix('(')?.strip_suffix(')')?;
        let fields: [&str; 3] = Vec::from_iter(inner.splitn(4, ',').map(str::trim))
            .try_into()
            .ok()?;
        let breaks_a_line = |c: char| c.is_whitespace() || c.is_control() || "()\\#".contains(c);
        let is_sound =
            |field: &&str| field.len() <= MAX_FIELD_BYTES && !field.contains(breaks_a_line);
        fields
            .iter()
            .all(is_sound)
            .then(|| Self(fields.map(Box::from)))
    }

    pub fn fields(&self) -> [&str; 3] {
        self.0.each_ref().map(|field| &**field)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_has_three_fields_that_cannot_pose_as_more() {
        assert_eq!(
            Triple::new(" ( n1 ,, - ) ").unwrap().fields(),
            ["n1", "", "-"]
        );
        for text in [
            "n1,,",
            "(a,b)",
            "(a,b,c,d)",
            "(a,b,) (,,)",
            "(a b,,)",
            "(a\n,,)x",
            "(,,\\)",
        ] {
            assert_eq!(Triple::new(text), None, "{text}");
        }
    }
}
