//! What the server says of itself (RFC 7643, sections 5 to 7).

use serde_json::{Value, json};

use super::schema::{Attribute, Kind, Type};
use super::search::LARGEST_PAGE;

/// There is no /Bulk, but authentik cuts its PATCHes to this size. With 0 it sends all of a large
/// group in one, which is then refused.
const OPERATIONS_AT_ONCE: usize = 1000;

pub fn provider_config(base: &str) -> Value {
    json!({
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ServiceProviderConfig"],
        "patch": {"supported": true},
        "bulk": {"supported": false, "maxOperations": OPERATIONS_AT_ONCE, "maxPayloadSize": 0},
        "filter": {"supported": true, "maxResults": LARGEST_PAGE},
        "changePassword": {"supported": false},
        "sort": {"supported": false},
        "etag": {"supported": false},
        "authenticationSchemes": [{
            "type": "oauthbearertoken",
            "name": "Bearer token",
            "description": "A token from [source] token_file",
        }],
        "meta": {
            "resourceType": "ServiceProviderConfig",
            "location": format!("{base}/ServiceProviderConfig"),
        },
    })
}

pub fn resource_types(base: &str) -> Vec<Value> {
    Vec::from(Kind::ALL.map(|kind| {
        let extensions = kind.extensions().iter();
        let extensions = extensions.map(|it| json!({"schema": it.urn, "required": false}));
        json!({
            "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ResourceType"],
            "id": kind.name(),
            "name": kind.name(),
            "endpoint": format!("/{}", kind.endpoint()),
            "schema": kind.core().urn,
            "schemaExtensions": Value::from_iter(extensions),
            "meta": {
                "resourceType": "ResourceType",
                "location": format!("{base}/ResourceTypes/{}", kind.name()),
            },
        })
    }))
}

pub fn schemas(base: &str) -> Vec<Value> {
    let of_kind = |kind: Kind| {
        kind.schemas().map(move |schema| {
            let attributes = schema.attributes.iter().map(|it| describe(it, kind));
            json!({
                "schemas": ["urn:ietf:params:scim:schemas:core:2.0:Schema"],
                "id": schema.urn,
                "name": schema.name,
                "attributes": Value::from_iter(attributes),
                "meta": {
                    "resourceType": "Schema",
                    "location": format!("{base}/Schemas/{}", schema.urn),
                },
            })
        })
    };
    Kind::ALL.into_iter().flat_map(of_kind).collect()
}

fn describe(attribute: &Attribute, kind: Kind) -> Value {
    let is_name = attribute.name == kind.naming_attribute();
    let mut described = json!({
        "name": attribute.name,
        "multiValued": attribute.is_list,
        "required": is_name,
        "caseExact": false,
        "mutability": "readWrite",
        "returned": "default",
        "uniqueness": if is_name { "server" } else { "none" },
    });
    described["type"] = Value::from(match attribute.holds {
        Type::Text => "string",
        Type::Boolean => "boolean",
        Type::Integer => "integer",
        Type::Reference(types) => {
            described["referenceTypes"] = types.into();
            "reference"
        }
        Type::Complex(parts) => {
            described["subAttributes"] = parts.iter().map(|it| describe(it, kind)).collect();
            "complex"
        }
    });
    described
}
