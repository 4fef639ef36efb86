//! What a share allows, as its maker asks for it and as the settings limit it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::right::Right;
use crate::clock::{DAY, Time};
use crate::error::{Code, Result};
use crate::json::even_if_null;
use crate::settings::{Kind, MAX_INTEGER, Setting, Settings};

const MAX_LABEL_CHARACTERS: usize = 255;

pub(crate) const SETTINGS: [&Setting; 3] = [&ENABLED, &MAX_DAYS, &REQUIRE_PASSWORD];

pub(super) const ENABLED: Setting = Setting {
    key: "shares.enabled",
    label: "Allow shares",
    help: "While this is off, no share can be made and those that exist do not open.",
    kind: Kind::Boolean { default: true },
    per_tenant: true,
};

const MAX_DAYS: Setting = Setting {
    key: "shares.max_days",
    label: "Longest share",
    help: "The most days for which a share can be made or extended, and then the default. 0 is unlimited.",
    kind: Kind::Integer { default: 0, min: 0, max: 36_500 },
    per_tenant: true,
};

const REQUIRE_PASSWORD: Setting = Setting {
    key: "shares.require_password",
    label: "Shares need a password",
    help: "Refuse to make a share without a password, and to take a share's password away.",
    kind: Kind::Boolean { default: false },
    per_tenant: true,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = ShareTerms)]
pub(super) struct Terms {
    pub can: Vec<Right>,
    pub label: Option<String>,
    pub expires_at: Option<Time>,
    pub max_downloads: Option<u64>,
    pub max_bytes: Option<u64>,
    pub max_total_bytes: Option<u64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewShare {
    /// One area, entry, record or field, such as `areas/p1/entries/{id}`.
    pub scope: String,
    /// Any of `read`, `add`, `write` and `delete`.
    can: Vec<Right>,
    password: Option<String>,
    /// By default never, or after `shares.max_days`.
    expires_at: Option<Time>,
    /// A file counts once for each visit that downloads or previews it.
    max_downloads: Option<u64>,
    /// The most that one file from a visitor may weigh.
    max_bytes: Option<u64>,
    /// The same for all of them together.
    max_total_bytes: Option<u64>,
    /// A note for those who list shares. Visitors do not see it.
    label: Option<String>,
    /// The user whose share it is. Only a key sets it; by default it is the caller's own.
    pub(super) subject: Option<String>,
}

/// What is absent stays as it is, and `null` takes it away.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ShareChange {
    can: Option<Vec<Right>>,
    /// Any change of it ends the visits under way.
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<String>)]
    pub(super) password: Option<Option<String>>,
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<Time>)]
    expires_at: Option<Option<Time>>,
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<u64>)]
    max_downloads: Option<Option<u64>>,
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<u64>)]
    max_bytes: Option<Option<u64>>,
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<u64>)]
    max_total_bytes: Option<Option<u64>>,
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<String>)]
    label: Option<Option<String>>,
}

impl From<NewShare> for ShareChange {
    fn from(new: NewShare) -> Self {
        Self {
            can: Some(new.can),
            password: Some(new.password),
            expires_at: Some(new.expires_at),
            max_downloads: Some(new.max_downloads),
            max_bytes: Some(new.max_bytes),
            max_total_bytes: Some(new.max_total_bytes),
            label: Some(new.label),
        }
    }
}

impl ShareChange {
    /// Checks only what it changes, so that a share from before a stricter setting can still be narrowed.
    pub(super) fn applied_to(&self, old: &Terms, settings: &Settings, now: Time) -> Result<Terms> {
        let refuse =
            |field, detail: &str| Err(Code::InvalidValue.because(format!("`{field}` {detail}.")).at(field));
        let can = self.can.as_ref().unwrap_or(&old.can);
        if can.is_empty() || can.iter().any(|right| matches!(right, Right::Purge | Right::Share)) {
            return refuse(
                "can",
                "lists one or more of read, add, write and delete. A share never has purge or share",
            );
        }
        if can.contains(&Right::Delete) && !can.contains(&Right::Read) {
            return refuse("can", "has delete without read, and a visitor could not choose what to delete");
        }
        if self.password == Some(None) && settings.is_on(&REQUIRE_PASSWORD) {
            return refuse("password", "is required, by the setting `shares.require_password`");
        }
        let limits = [
            ("max_downloads", self.max_downloads),
            ("max_bytes", self.max_bytes),
            ("max_total_bytes", self.max_total_bytes),
        ];
        if let Some((field, _)) = limits
            .iter()
            .find(|(_, limit)| limit.flatten().is_some_and(|it| !(1..=MAX_INTEGER).contains(&it)))
        {
            return refuse(field, &format!("is from 1 to {MAX_INTEGER}, or null for no limit"));
        }
        let label = self.label.as_ref().unwrap_or(&old.label);
        if label.as_ref().is_some_and(|label| label.chars().count() > MAX_LABEL_CHARACTERS) {
            return refuse("label", &format!("is longer than {MAX_LABEL_CHARACTERS} characters"));
        }
        let days = settings.integer(&MAX_DAYS);
        let latest = (days > 0).then(|| now + DAY * days as u32);
        let expires_at = match self.expires_at {
            Some(Some(asked)) if asked <= now => return refuse("expires_at", "is in the past"),
            Some(Some(asked)) if latest.is_some_and(|latest| asked > latest) => {
                return refuse(
                    "expires_at",
                    &format!("is more than {days} days away, which `shares.max_days` does not allow"),
                );
            }
            Some(asked) => asked.or(latest),
            None => old.expires_at,
        };
        Ok(Terms {
            can: Right::ALL.into_iter().filter(|right| can.contains(right)).collect(),
            label: label.clone(),
            expires_at,
            max_downloads: self.max_downloads.unwrap_or(old.max_downloads),
            max_bytes: self.max_bytes.unwrap_or(old.max_bytes),
            max_total_bytes: self.max_total_bytes.unwrap_or(old.max_total_bytes),
        })
    }
}
