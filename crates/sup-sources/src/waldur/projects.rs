//! Which project groups may grant anything here.

use std::collections::HashMap;

use serde_json::Value;
use sup_io::json::{list_field, text_or_empty as text};
use sup_model::records::Project;
use sup_model::uuid::Uuid;

pub const RESOURCE_FIELDS: [&str; 4] = ["uuid", "project_uuid", "state", "restrict_member_access"];
/// All but `Terminated`.
pub const RESOURCE_STATES: [&str; 5] = ["Creating", "OK", "Erred", "Updating", "Terminating"];

pub struct Projects<'a> {
    offerings: &'a [Uuid],
    /// By project UUID, whether any of its resources on `offerings` is open to its members.
    is_open: HashMap<String, bool>,
}

impl<'a> Projects<'a> {
    pub fn new(offerings: &'a [Uuid], resources: &[Value]) -> Self {
        let mut is_open = HashMap::new();
        for resource in resources.iter().filter(|it| it["state"] != "Terminated") {
            let restriction = resource.get("restrict_member_access");
            *is_open.entry(project_uuid(resource)).or_default() |=
                restriction.is_none_or(|it| it == false);
        }
        Self { offerings, is_open }
    }

    pub fn project(&self, group: &Value) -> Project {
        let offerings = list_field(group, "offerings").iter();
        let offerings = Vec::from_iter(offerings.map(|it| Uuid::digits(&text(it, "uuid"))));
        Project {
            organization: text(group, "customer_slug"),
            is_served_here: self.offerings.iter().any(|it| offerings.contains(&it.0)),
            offerings,
        }
    }

    /// Waldur keeps a group and its members when the project's resources end, since files still
    /// bear the gid. A field that it does not send takes nothing away.
    pub fn may_grant(&self, group: &Value) -> bool {
        group.get("in_use").is_none_or(|it| it == true)
            && (group.get("offerings").is_none() || self.project(group).is_served_here)
            && self.is_open.get(&project_uuid(group)) != Some(&false)
    }
}

fn project_uuid(record: &Value) -> String {
    Uuid::digits(&text(record, "project_uuid"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_grants_only_while_its_project_has_an_open_resource_here() {
        let resource = |project, state, is_restricted| json!({ "project_uuid": project, "state": state, "restrict_member_access": is_restricted });
        let resources = [
            resource("shut", "OK", true),
            resource("shut", "Terminated", false),
            resource("half", "OK", true),
            resource("half", "Erred", false),
        ];
        let offerings = [Uuid("a1".into())];
        let projects = Projects::new(&offerings, &resources);
        let (here, elsewhere) = (json!([{ "uuid": "A-1" }]), json!([{ "uuid": "b2" }]));
        for (group, may_grant) in [
            (json!({}), true),
            (json!({ "in_use": true, "offerings": here }), true),
            (json!({ "in_use": true, "offerings": elsewhere }), false),
            (json!({ "in_use": true, "offerings": null }), false),
            (json!({ "in_use": false, "offerings": here }), false),
            (json!({ "in_use": false, "offerings": [] }), false),
            (json!({ "in_use": null }), false),
            (json!({ "project_uuid": "shut", "offerings": here }), false),
            (json!({ "project_uuid": "half", "offerings": here }), true),
        ] {
            assert_eq!(projects.may_grant(&group), may_grant, "{group}");
        }
    }
}
