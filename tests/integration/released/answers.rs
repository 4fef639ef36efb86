//! Compares a recorded answer with today's, which may have more members and nothing else different.

use crate::support::*;

/// A recorded `<string>` or `<number>` stands for any value of that type.
pub fn differences(place: &str, released: &Value, today: &Value) -> Vec<String> {
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => released
            .iter()
            .flat_map(|(name, released)| match today.get(name) {
                Some(today) => differences(&format!("{place}.{name}"), released, today),
                None => vec![format!("{place}.{name} is gone")],
            })
            .collect(),
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => (0..today.len())
            .flat_map(|index| differences(&format!("{place}[{index}]"), &released[index], &today[index]))
            .collect(),
        (_, Value::String(_)) if released == "<string>" => vec![],
        (_, Value::Number(_)) if released == "<number>" => vec![],
        _ if released == today => vec![],
        _ => vec![format!("{place} was {released} and is {today}")],
    }
}

#[test]
fn an_answer_may_gain_a_member_but_not_lose_or_change_one() {
    let compare =
        |today| differences("", &json!({"items": [{"id": "<string>", "size": 1, "by": null}]}), &today);
    assert_eq!(compare(json!({"items": [{"id": "a", "size": 1, "by": null, "new": 1}], "new": 1})), [""; 0]);
    assert_eq!(
        compare(json!({"items": [{"id": 7, "size": 2}]})),
        [".items[0].id was \"<string>\" and is 7", ".items[0].size was 1 and is 2", ".items[0].by is gone"]
    );
    assert_eq!(compare(json!({"items": []})).len(), 1);
}
