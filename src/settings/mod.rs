//! Settings. A module declares each of its own once; this module validates, stores and renders them.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::db::{Asked, Coming, ReadTx, Tx, params};
use crate::error::{Code, Result};

/// The tenant id under which the deployment's own values are stored.
pub(crate) const DEPLOYMENT: Uuid = Uuid::nil();
const MAX_LIST_ITEMS: usize = 200;

#[derive(Debug)]
pub(crate) struct Setting {
    pub key: &'static str,
    pub label: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    /// Whether a tenant may have a value of its own.
    pub per_tenant: bool,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Integer {
        default: u64,
        min: u64,
        max: u64,
    },
    Boolean {
        default: bool,
    },
    /// Empty by default. `check` refuses a list that cannot be used.
    List {
        check: fn(&[String]) -> Result<()>,
    },
}

/// The largest whole number that every JSON reader keeps exact.
pub(crate) const MAX_INTEGER: u64 = (1 << 53) - 1;

impl Setting {
    fn default(&self) -> Value {
        match self.kind {
            Kind::Integer { default, .. } => default.into(),
            Kind::Boolean { default } => default.into(),
            Kind::List { .. } => Value::Array(Vec::new()),
        }
    }

    fn check(&self, value: &Value) -> Result<()> {
        let refuse = |rule: String| Err(Code::InvalidValue.because(format!("`{}` is {rule}.", self.key)));
        match self.kind {
            Kind::Integer { min, max, .. } => match value.as_u64() {
                Some(number) if (min..=max).contains(&number) => Ok(()),
                _ => refuse(format!("a whole number from {min} to {max}")),
            },
            Kind::Boolean { .. } if value.is_boolean() => Ok(()),
            Kind::Boolean { .. } => refuse("true or false".to_owned()),
            Kind::List { check } => match serde_json::from_value::<Vec<String>>(value.clone()) {
                Ok(items) if items.len() <= MAX_LIST_ITEMS => check(&items),
                _ => refuse(format!("a list of up to {MAX_LIST_ITEMS} strings")),
            },
        }
    }
}

/// The values in force for one tenant, or for the deployment.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    own: HashMap<String, Value>,
    inherited: HashMap<String, Value>,
}

impl Settings {
    pub fn load(tx: &ReadTx<'_>, tenant: Uuid) -> Result<Self> {
        Self::read(Self::query(tx, tenant)?, tenant)
    }

    fn query<'a>(tx: &ReadTx<'a>, tenant: Uuid) -> Result<Asked<'a>> {
        tx.ask(
            "SELECT tenant_id, key, value FROM settings WHERE tenant_id IN (?1, ?2)",
            params![tenant, DEPLOYMENT],
        )
    }

    /// They come with the answer to the next read.
    pub fn ask<'a>(tx: &ReadTx<'a>, tenant: Uuid) -> Result<Coming<'a, Self>> {
        Ok(Self::query(tx, tenant)?.then(move |asked| Self::read(asked, tenant)))
    }

    fn read(asked: Asked<'_>, tenant: Uuid) -> Result<Self> {
        let (mut settings, rows) = (Self::default(), asked.all::<(Uuid, String, String)>()?);
        for (owner, key, value) in rows {
            let level = if owner == tenant { &mut settings.own } else { &mut settings.inherited };
            level.insert(key, serde_json::from_str(&value)?);
        }
        Ok(settings)
    }

    fn value(&self, setting: &Setting) -> Value {
        self.own.get(setting.key).cloned().unwrap_or_else(|| self.fallback(setting))
    }

    fn fallback(&self, setting: &Setting) -> Value {
        self.inherited.get(setting.key).cloned().unwrap_or_else(|| setting.default())
    }

    pub fn integer(&self, setting: &Setting) -> u64 {
        self.value(setting).as_u64().unwrap_or_default()
    }

    pub fn is_on(&self, setting: &Setting) -> bool {
        self.value(setting) == true
    }

    /// For a setting in which 0 means "no limit".
    pub fn limit(&self, setting: &Setting) -> Option<u64> {
        Some(self.integer(setting)).filter(|limit| *limit > 0)
    }

    pub fn list(&self, setting: &Setting) -> Vec<String> {
        serde_json::from_value(self.value(setting)).unwrap_or_default()
    }
}

/// Tenants that share one value of a setting, for a job that works across tenants.
pub(crate) struct Group {
    pub value: u64,
    /// With `others`, the group is every tenant but these.
    pub tenants: Vec<Uuid>,
    others: bool,
}

impl Group {
    /// The tenants that go by the value of `owner`, a tenant or the deployment, which has `settings`.
    pub fn following(tx: &ReadTx<'_>, owner: Uuid, settings: &Settings, setting: &Setting) -> Result<Self> {
        let everyone = if owner == DEPLOYMENT { groups(tx, setting)?.pop() } else { None };
        let (tenants, others) = everyone.map_or((vec![owner], false), |rest| (rest.tenants, true));
        Ok(Self { value: settings.integer(setting), tenants, others })
    }

    /// What to put between a tenant column and `rarray(…)` of `tenants`.
    pub fn operator(&self) -> &'static str {
        if self.others { "NOT IN" } else { "IN" }
    }
}

pub(crate) fn groups(tx: &ReadTx<'_>, setting: &Setting) -> Result<Vec<Group>> {
    let overrides: Vec<(Uuid, String)> = tx.all(
        "SELECT tenant_id, value FROM settings WHERE key = ?1 AND tenant_id <> ?2",
        params![setting.key, DEPLOYMENT],
    )?;
    let mut by_value: HashMap<u64, Vec<Uuid>> = HashMap::new();
    for (tenant, value) in &overrides {
        by_value.entry(serde_json::from_str(value)?).or_default().push(*tenant);
    }
    let rest = Group {
        value: Settings::load(tx, DEPLOYMENT)?.integer(setting),
        tenants: overrides.iter().map(|(tenant, _)| *tenant).collect(),
        others: true,
    };
    Ok(by_value
        .into_iter()
        .map(|(value, tenants)| Group { value, tenants, others: false })
        .chain([rest])
        .collect())
}

/// Every value of a number that has been set, by its tenant's name. The deployment's is under `None`.
pub(crate) fn by_tenant_name(tx: &ReadTx<'_>, setting: &Setting) -> Result<HashMap<Option<String>, u64>> {
    let rows: Vec<(Option<String>, String)> = tx.all(
        "SELECT t.name, s.value FROM settings s LEFT JOIN tenants t ON t.id = s.tenant_id
         WHERE s.key = ?1 AND (t.name IS NOT NULL OR s.tenant_id = ?2)",
        params![setting.key, DEPLOYMENT],
    )?;
    rows.into_iter().map(|(tenant, value)| Ok((tenant, serde_json::from_str(&value)?))).collect()
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct SettingView {
    key: &'static str,
    value: Value,
    /// What `null` resets it to. For a tenant, that is the deployment's value.
    default: Value,
    overridden: bool,
    /// `integer`, `boolean` or `list`.
    r#type: &'static str,
    min: Option<u64>,
    max: Option<u64>,
    label: &'static str,
    help: &'static str,
}

/// Every module's declarations.
#[derive(Clone)]
pub(crate) struct Registry(pub Vec<&'static Setting>);

impl Registry {
    pub fn render(&self, settings: &Settings, tenant: Uuid) -> Vec<SettingView> {
        let view = |setting: &&Setting| {
            let (r#type, min, max) = match setting.kind {
                Kind::Integer { min, max, .. } => ("integer", Some(min), Some(max)),
                Kind::Boolean { .. } => ("boolean", None, None),
                Kind::List { .. } => ("list", None, None),
            };
            let Setting { key, label, help, .. } = **setting;
            let (value, default) = (settings.value(setting), settings.fallback(setting));
            SettingView {
                key,
                value,
                default,
                overridden: settings.own.contains_key(key),
                r#type,
                min,
                max,
                label,
                help,
            }
        };
        self.0.iter().filter(|setting| setting.per_tenant || tenant == DEPLOYMENT).map(view).collect()
    }

    /// The settings as they would be. It checks only the keys present, and changes nothing.
    pub fn try_out(&self, tx: &ReadTx<'_>, tenant: Uuid, changes: &Map<String, Value>) -> Result<Settings> {
        let mut settings = Settings::load(tx, tenant)?;
        for (key, value) in changes {
            self.check(tenant, key, value).map_err(|error| error.at(key))?;
            settings.own.insert(key.clone(), value.clone());
        }
        settings.own.retain(|_, value| !value.is_null());
        Ok(settings)
    }

    /// All or none.
    pub fn apply(&self, tx: &Tx<'_>, tenant: Uuid, changes: &Map<String, Value>) -> Result<()> {
        tx.lock(&format!("settings/{tenant}"))?;
        self.try_out(tx, tenant, changes)?;
        for (key, value) in changes {
            tx.submit("DELETE FROM settings WHERE tenant_id = ?1 AND key = ?2", params![tenant, key])?;
            if !value.is_null() {
                tx.submit(
                    "INSERT INTO settings (tenant_id, key, value) VALUES (?1, ?2, ?3)",
                    params![tenant, key, value.to_string()],
                )?;
            }
        }
        Ok(())
    }

    fn check(&self, tenant: Uuid, key: &str, value: &Value) -> Result<()> {
        let setting = self.0.iter().find(|setting| setting.key == key).ok_or_else(|| {
            Code::Malformed.because(format!("There is no setting `{key}`. GET lists the ones there are."))
        })?;
        if tenant != DEPLOYMENT && !setting.per_tenant {
            return Err(Code::InvalidValue
                .because(format!("`{key}` is for the whole deployment. Set it at /v1/settings.")));
        }
        if value.is_null() { Ok(()) } else { setting.check(value) }
    }
}

pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.execute("DELETE FROM settings WHERE tenant_id = ?1", params![tenant]).map(drop)
}
