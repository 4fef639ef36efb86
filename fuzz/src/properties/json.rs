//! JSON that clients send: bodies and cursors.

use serde_json::Value;
use uuid::Uuid;

use crate::json::check_limits;
use crate::page::Paging;

const MOST_LEVELS: usize = 32;
const MOST_VALUES: usize = 30_000;

/// Its levels and its values.
fn measure(value: &Value) -> (usize, usize) {
    let children: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(members) => members.values().collect(),
        _ => return (0, 1),
    };
    let add =
        |(levels, values): (usize, usize), child: (usize, usize)| (levels.max(child.0 + 1), values + child.1);
    children.into_iter().map(measure).fold((1, 1), add)
}

/// Pads what serde_json parsed to exactly each limit, which must pass, and to one more, which must not.
pub(super) fn limits(input: &[u8]) {
    let _ = check_limits(input);
    let Ok(value) = serde_json::from_slice::<Value>(input) else { return };
    let (levels, values) = measure(&value);
    if levels >= MOST_LEVELS {
        return;
    }
    // Written anew, since the input may repeat a key and so hold more than was parsed.
    let text = if input.len().is_multiple_of(2) { value.to_string() } else { format!("{value:#}") };
    for excess in [0, 1] {
        let around = MOST_LEVELS - levels + excess;
        let deep = format!("{}{text}{}", "[".repeat(around), "]".repeat(around));
        assert_eq!(check_limits(deep.as_bytes()).is_ok(), excess == 0, "levels of {text}");
        let wide = format!("[{text}{}]", ",0".repeat(MOST_VALUES - 1 - values + excess));
        assert_eq!(check_limits(wide.as_bytes()).is_ok(), excess == 0, "values of {text}");
    }
}

pub(super) fn cursor(input: &[u8]) {
    let text = String::from_utf8_lossy(input).into_owned();
    let paging = |cursor| Paging { limit: Some(1), cursor };
    let foreign = paging(Some(text.clone()));
    let refusals = [foreign.after::<String>().err(), foreign.after::<(i64, Uuid)>().err()];
    assert!(refusals.iter().flatten().all(|error| error.code.status() == 400));
    assert!(text.is_empty() || refusals.iter().any(Option::is_some), "one cursor fits two lists");

    let key = (text, input.len());
    let next = paging(None).page(vec![(), ()], |()| &key).unwrap().next.unwrap();
    assert!(next.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
    assert_eq!(paging(Some(next)).after().unwrap(), Some(key));
}
