//! The table of keys as a JSON Schema, for editors.

use super::keys::{Key, Shape, TOP};
use serde_json::{Map, Value, json};

/// The JSON Schema of an experiment file.
pub fn schema() -> Value {
    let mut schema = schema_of_table(TOP);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "runner experiment".into();
    schema["required"] = json!(["kernel"]);
    schema
}

fn schema_of(shape: Shape) -> Value {
    match shape {
        Shape::Formula => json!({ "type": ["number", "boolean", "string", "array"] }),
        Shape::Text => json!({ "type": "string" }),
        Shape::Choice(choices) => {
            json!({ "anyOf": [{ "enum": choices }, { "type": "string", "pattern": "\\$\\{" }] })
        }
        Shape::Any => json!({}),
        Shape::Table(keys) => schema_of_table(keys),
        Shape::TextOr(keys) => json!({ "anyOf": [schema_of_table(keys), { "type": "string" }] }),
        Shape::Named(inner) => json!({ "type": "object", "additionalProperties": schema_of(*inner) }),
        Shape::OneOrMany(inner) => {
            json!({ "anyOf": [schema_of(*inner), { "type": "array", "items": schema_of(*inner) }] })
        }
    }
}

fn schema_of_table(keys: &[Key]) -> Value {
    let mut properties = Map::new();
    for key in keys {
        let mut property = schema_of(key.shape);
        property["description"] = key.description.into();
        properties.insert(key.name.into(), property);
    }
    json!({ "type": "object", "additionalProperties": false, "properties": properties })
}
