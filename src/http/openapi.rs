//! The OpenAPI document, completed with what all routes have in common, and the page that shows it.

use axum::Router;
use axum::http::header;
use axum::routing::get;
use bytes::Bytes;
use serde_json::{Value, json};
use utoipa::PartialSchema;
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::App;
use super::reply::Problem;
use crate::error::Result;

const BYTES: [&str; 3] = ["*/*", "image/*", "application/zip"];
const REPEATABLE: [&str; 2] = ["run_batch", "restore_version"];
const CONDITIONAL: [&str; 2] = ["replace_document", "restore_version"];

pub(super) fn complete(document: OpenApi) -> Result<Value> {
    let mut document = serde_json::to_value(document)?;
    document["info"] = json!({
        "title": "Attaché",
        "version": env!("CARGO_PKG_VERSION"),
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "license": { "name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE") },
    });
    document["components"]["schemas"]["Problem"] = serde_json::to_value(Problem::schema())?;
    document["components"]["securitySchemes"] = json!({ "bearer": { "type": "http", "scheme": "bearer", "description": "The admin key, a tenant's key or a token." } });
    let schemas = document["components"]["schemas"].clone();
    walk(&mut document, &mut |value| {
        spell_out_optional_parts(value, &schemas);
        help_generators(value);
    });
    // OpenAPI has no mark for a segment that may hold slashes.
    let paths = document["paths"].as_object_mut().into_iter().flatten();
    document["paths"] =
        paths.map(|(path, operations)| (path.replace("{*", "{"), operations.take())).collect();
    for (path, operations) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in operations.as_object_mut().into_iter().flatten() {
            complete_operation(path, method, operation);
        }
    }
    Ok(document)
}

/// utoipa describes a flattened `Option` as "this object or null", which an answer without it is neither.
/// Its properties are listed instead, none of them required.
fn spell_out_optional_parts(value: &mut Value, schemas: &Value) {
    for part in value.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some([present, absent]) = part["oneOf"].as_array().map(Vec::as_slice)
            && absent["type"] == "null"
            && let Some((_, name)) = present["$ref"].as_str().and_then(|path| path.rsplit_once('/'))
        {
            *part = schemas[name].clone();
            part.as_object_mut().map(|schema| schema.remove("required"));
        }
    }
}

fn walk(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    visit(value);
    match value {
        Value::Object(members) => members.values_mut().for_each(|it| walk(it, visit)),
        Value::Array(items) => items.iter_mut().for_each(|it| walk(it, visit)),
        _ => {}
    }
}

/// Says outright what the specification implies, since the generators of clients do not infer it.
fn help_generators(value: &mut Value) {
    let Some(members) = value.as_object_mut() else { return };
    if members.get("$ref").is_some_and(|it| it == "#/components/schemas/Binary") {
        *value = json!({ "type": "string", "format": "binary" });
    } else if let Some(bytes) = BYTES.iter().find_map(|kind| members.get(*kind)).cloned() {
        members.insert("application/octet-stream".into(), bytes);
    } else if members.get("type").is_some_and(is_object_type) && !members.contains_key("properties") {
        members.entry("additionalProperties").or_insert(true.into());
    }
}

fn is_object_type(kind: &Value) -> bool {
    kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&"object".into()))
}

fn complete_operation(path: &str, method: &str, operation: &mut Value) {
    let parameter = |name: &str, place: &str, description: &str| json!({ "name": name, "in": place, "required": place == "path", "description": description, "schema": { "type": "string" } });
    let segments = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = segments.map(|name| parameter(name, "path", "")).collect();
    parameters.extend(operation["parameters"].as_array().cloned().unwrap_or_default());
    if path.starts_with("/v1/tenants/") && (method != "get" || path.contains("/uploads")) {
        parameters.push(parameter(
            "Attache-Subject",
            "header",
            "With a key: the user for whom the back end acts.",
        ));
    }
    let takes_files = operation["requestBody"]["content"].get("multipart/form-data").is_some();
    if takes_files || REPEATABLE.iter().any(|id| operation["operationId"] == *id) {
        parameters.push(parameter(
            "Idempotency-Key",
            "header",
            "A repeat with the same key takes effect once.",
        ));
    }
    if parameters.iter().any(|it| it["name"] == "copy") || operation["operationId"] == "stage_upload" {
        operation["requestBody"]["required"] = false.into();
    }
    if CONDITIONAL.iter().any(|id| operation["operationId"] == *id) {
        parameters.push(parameter("If-Match", "header", "Change it only if this is the content's ETag."));
    }
    if takes_files {
        // Generators take the first of several, and a form is the one that every HTTP library can send.
        if let Some(kinds) = operation["requestBody"]["content"].as_object_mut()
            && let Some(bytes) = kinds.shift_remove("application/octet-stream")
        {
            kinds.insert("application/octet-stream".into(), bytes);
        }
        parameters.push(parameter(
            "Content-Digest",
            "header",
            "RFC 9530, over the whole body: `sha-256=:BASE64:`.",
        ));
    }
    let lists_files = ["Record", "Entry", "Version", "/File\""]
        .iter()
        .any(|schema| operation["responses"].to_string().contains(schema));
    if method == "get" && lists_files && path.starts_with("/v1/tenants/") {
        let description = "Add signed links to each file that is served.";
        parameters.push(json!({ "name": "links", "in": "query", "description": description, "schema": { "type": "boolean" } }));
    }
    operation["parameters"] = parameters.into();
    operation["security"] =
        if path.starts_with("/v1/") && method != "options" { json!([{ "bearer": [] }]) } else { json!([]) };
    operation["responses"]["default"] = json!({
        "description": "A refusal or a failure.",
        "content": { "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } },
    });
}

pub(super) fn routes(document: Value) -> Router<App> {
    // The validator would send the document's address to another host.
    let config = Config::new(["../openapi.json"]).validator_url("none").use_base_layout();
    // As text, it takes a tenth of the memory.
    let answer = ([(header::CONTENT_TYPE, "application/json")], Bytes::from(document.to_string()));
    Router::from(SwaggerUi::new("/docs").config(config)).route("/openapi.json", get(answer))
}
