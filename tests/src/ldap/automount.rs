//! Automount maps in each of the three schemas.

use super::{Entry, Slapd, SlapdSetup};

/// With OIDs for examples. One class takes the attributes of both schemas that share its name.
const SCHEMA: &str = "\
attributetype ( 2.999.4.1 NAME 'automountMapName' SUP name )
attributetype ( 2.999.4.2 NAME 'automountKey' EQUALITY caseExactMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )
attributetype ( 2.999.4.3 NAME 'automountInformation' EQUALITY caseExactMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )
objectclass ( 2.999.4.4 NAME 'automountMap' STRUCTURAL MAY ( ou $ automountMapName ) )
objectclass ( 2.999.4.5 NAME 'automount' STRUCTURAL MUST automountInformation MAY ( cn $ automountKey ) )
objectclass ( 2.999.4.6 NAME 'nsContainer' STRUCTURAL MUST cn )";

/// The map's class and name, and the entry's class, key and value.
#[derive(Clone, Copy)]
pub struct MapSchema([&'static str; 5]);

#[rustfmt::skip]
impl MapSchema {
    pub const NIS: Self = Self(["nisMap", "nisMapName", "nisObject", "cn", "nisMapEntry"]);
    pub const OU: Self = Self(["automountMap", "ou", "automount", "cn", "automountInformation"]);
    pub const BIS: Self = Self(["automountMap", "automountMapName", "automount", "automountKey", "automountInformation"]);
}

impl MapSchema {
    pub fn slapd() -> SlapdSetup {
        Slapd::setup().global(SCHEMA)
    }

    /// The map's own entry, and then one for each line, which is a key and a value.
    pub fn map(self, name: &str, place: &str, lines: &[&str]) -> Vec<Entry> {
        let [map_class, naming, class, key_name, value_name] = self.0;
        let place = format!("{naming}={name},{place}");
        let entries = lines.iter().map(|line| {
            let (key, value) = line.split_once(' ').unwrap();
            let entry = Entry::new(&format!("{key_name}={key},{place}"), &[class]);
            let entry = entry.with(key_name, key).with(value_name, value);
            match class {
                "nisObject" => entry.with(naming, name),
                _ => entry,
            }
        });
        let own = Entry::new(&place, &[map_class]).with(naming, name);
        [own].into_iter().chain(entries).collect()
    }
}
