//! The routes, with their parameters and the fields of their requests and answers.

use super::surface::Surface;
use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// A list's items, or a value that stands alone.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

struct Reader<'a> {
    document: &'a Value,
    surface: Surface,
    /// The references being followed, so that a schema may hold itself.
    open: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn operation(&mut self, route: &str, operation: &'a Value) {
        self.surface.offer(route);
        if !items(&operation["security"]).is_empty() {
            self.surface.demand(route, "needs a credential");
        }
        for parameter in items(&operation["parameters"]) {
            let name = format!("{} {}", text(&parameter["in"]), text(&parameter["name"]));
            if parameter["required"] == true {
                self.surface.demand(route, format!("needs {name}"));
            }
            self.schema(&format!("{route} {name}"), &parameter["schema"], Way::In);
        }
        if operation["requestBody"]["required"] == true {
            self.surface.demand(route, "needs a body");
        }
        for (kind, body) in members(&operation["requestBody"]["content"]) {
            self.schema(&format!("{route} {kind}"), &body["schema"], Way::In);
        }
        for (status, response) in members(&operation["responses"]) {
            self.surface.offer(format!("{route} {status}"));
            for (name, part) in members(&response["content"]).chain(members(&response["headers"])) {
                self.schema(&format!("{route} {status} {name}"), &part["schema"], Way::Out);
            }
        }
    }

    /// A field is known by its place, so schemas may be renamed, split and joined.
    fn schema(&mut self, place: &str, schema: &'a Value, way: Way) {
        self.surface.offer(place);
        if let Some(reference) = schema["$ref"].as_str().filter(|it| !self.open.contains(it)) {
            self.open.push(reference);
            self.schema(place, self.document.pointer(&reference[1..]).unwrap(), way);
            self.open.pop();
        }
        for part in ["allOf", "oneOf", "anyOf"].iter().flat_map(|parts| items(&schema[parts])) {
            self.schema(place, part, way);
        }
        for (name, field) in members(&schema["properties"]) {
            self.schema(&format!("{place}.{name}"), field, way);
        }
        for inner in
            [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|it| it.is_object())
        {
            self.schema(&format!("{place}[]"), inner, way);
        }
        for value in items(&schema["enum"]) {
            self.surface.offer(format!("{place} = {value}"));
        }
        match way {
            Way::In => self.accepted(place, schema),
            Way::Out => self.answered(place, schema),
        }
    }

    fn accepted(&mut self, place: &str, schema: &Value) {
        let surface = &mut self.surface;
        items(&schema["type"]).iter().for_each(|kind| surface.offer(format!("{place} as {kind}")));
        items(&schema["required"]).iter().for_each(|name| surface.demand(place, format!("needs {name}")));
        for rule in ["format", "pattern", "const"].into_iter().filter(|rule| !schema[rule].is_null()) {
            // No whole number is wider.
            if schema[rule] != "int64" {
                surface.demand(place, format!("has the {rule} {}", schema[rule]));
            }
        }
        if schema["enum"].is_array() || schema["additionalProperties"] == false {
            surface.demand(place, "takes only what is listed");
        }
        for bound in ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"] {
            surface.floor(place, bound, schema[bound].as_f64());
        }
        for bound in ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"] {
            surface.ceiling(place, bound, schema[bound].as_f64());
        }
    }

    /// The other way round: one more type is a demand on the reader, and a required field is an offer.
    fn answered(&mut self, place: &str, schema: &Value) {
        let surface = &mut self.surface;
        items(&schema["type"]).iter().for_each(|kind| surface.demand(place, format!("may be {kind}")));
        items(&schema["required"])
            .iter()
            .for_each(|name| surface.offer(format!("{place} always with {name}")));
        if schema["format"].is_string() && schema["format"] != "int32" && schema["format"] != "int64" {
            surface.offer(format!("{place} as {}", schema["format"]));
        }
    }
}

fn routes(document: &Value) -> Surface {
    let mut reader = Reader { document, surface: Surface::default(), open: Vec::new() };
    for (path, operations) in members(&document["paths"]) {
        members(operations).for_each(|(method, it)| reader.operation(&format!("{method} {path}"), it));
    }
    reader.surface
}

#[test]
fn every_route_takes_and_gives_what_it_did() {
    let today = routes(&Deployment::local().serve().get("/openapi.json").json(200));
    for release in releases() {
        release.assert_kept("The API", &routes(&release.json("surface/openapi.json")).broken_by(&today));
    }
}

#[test]
fn a_route_may_gain_a_field_but_not_lose_or_narrow_one() {
    // One schema for both the request and the answer.
    let api = |fields: Value, required: &[&str]| {
        let body = json!({"content": {"json": {"schema": {"$ref": "#/it"}}}});
        routes(&json!({
            "paths": {"/": {"put": {"requestBody": body, "responses": {"200": body}}}},
            "it": {"allOf": [{"properties": fields, "required": required}]},
        }))
    };
    let (a, b) = (json!({"type": "integer", "maximum": 5}), json!({"enum": [1, 2]}));
    let released = api(json!({"a": a, "b": b}), &["a"]);
    let wider = json!({"a": {"type": "integer"}, "b": {"enum": [1, 2, 3]}, "c": {"$ref": "#/it"}});
    assert_eq!(released.broken_by(&api(wider, &["a"])), [""; 0]);
    for (fields, required, finding) in [
        (json!({"a": a}), &["a"][..], "200 json.b is gone"),
        (json!({"a": a, "b": b}), &[], "200 json always with \"a\" is gone"),
        (json!({"a": a, "b": b}), &["a", "b"], "json now needs \"b\""),
        (json!({"a": a, "b": {"enum": [1]}}), &["a"], "json.b = 2 is gone"),
        (json!({"a": {"type": "string"}, "b": b}), &["a"], "json.a as \"integer\" is gone"),
        (json!({"a": {"type": ["integer", "null"]}, "b": b}), &["a"], "200 json.a now may be \"null\""),
        (json!({"a": {"type": "integer", "maximum": 4}, "b": b}), &["a"], "json.a now has a tighter maximum"),
    ] {
        let broken = released.broken_by(&api(fields, required));
        assert!(broken.contains(&format!("put / {finding}")), "{finding}: {broken:?}");
    }
}
