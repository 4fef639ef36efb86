//! A command's result, for a person or for a program.

use std::fmt::Display;
use std::io::Write;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub json: bool,
}

impl Output {
    pub fn report(self, report: &impl Serialize) -> Result<()> {
        let report = serde_json::to_value(report)?;
        if self.json {
            line(report)
        } else {
            outline(&report, 0)
        }
        Ok(())
    }

    /// Words for a person. A program has the same in the report.
    pub fn remark(self, text: &str) {
        if !self.json {
            line(text);
        }
    }
}

/// A reader that has left, as `head` does, is no reason to stop half way through the work.
pub(super) fn line(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// For a person, where standard output carries data.
pub(super) fn aside(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

fn outline(value: &Value, indent: usize) {
    for (key, value) in value.as_object().into_iter().flatten() {
        let label = format!("{:indent$}{}", "", key.replace('_', " "));
        match value {
            Value::Object(_) => {
                line(label);
                outline(value, indent + 2);
            }
            Value::Array(items) => {
                line(format_args!("{label:<24}{}", items.len()));
                items.iter().for_each(|item| outline(item, indent + 2));
            }
            Value::String(text) => line(format_args!("{label:<24}{text}")),
            Value::Bool(flag) => line(format_args!("{label:<24}{}", if *flag { "yes" } else { "no" })),
            other => line(format_args!("{label:<24}{other}")),
        }
    }
}
