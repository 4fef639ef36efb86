//! Lists that come in pages, with cursors that survive changes between the pages.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Debug, Default, Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// The most items to return: 1 to 1000, by default 100.
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page; null on the last one.
    pub next: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Items<T> {
    pub items: Vec<T>,
}

impl Paging {
    /// One more than the page holds: the extra row says whether another page follows.
    pub fn rows_to_fetch(&self) -> Result<usize> {
        match self.limit.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=MAX_LIMIT => Ok(limit as usize + 1),
            _ => Err(Code::Malformed.because(format!("`limit` is from 1 to {MAX_LIMIT}.")).at("limit")),
        }
    }

    /// The sort key of the last item on the page before.
    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        let Some(cursor) = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()) else {
            return Ok(None);
        };
        read_cursor(cursor).map(Some).ok_or_else(|| {
            Code::Malformed
                .because("`cursor` is not from this list. Pass the `next` of its last page.")
                .at("cursor")
        })
    }

    pub fn page<T, K: Serialize>(&self, items: Vec<T>, key: impl Fn(&T) -> K) -> Result<Page<T>> {
        self.page_cut_short(items, false, key)
    }

    /// With `cut_short`, another page follows although this one is not full.
    pub fn page_cut_short<T, K: Serialize>(
        &self,
        mut items: Vec<T>,
        cut_short: bool,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let limit = self.rows_to_fetch()? - 1;
        let more = cut_short || items.len() > limit;
        items.truncate(limit);
        let next = match items.last() {
            Some(last) if more => Some(write_cursor(&key(last))?),
            _ => None,
        };
        Ok(Page { items, next })
    }
}

pub(crate) fn write_cursor(key: &impl Serialize) -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(serde_json::to_vec(key)?))
}

pub(crate) fn read_cursor<K: DeserializeOwned>(cursor: &str) -> Option<K> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }

    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        Ok(Page { items: self.items.into_iter().map(convert).collect::<Result<_>>()?, next: self.next })
    }

    pub fn following(&self) -> Option<Paging> {
        self.next.clone().map(|cursor| Paging { cursor: Some(cursor), limit: None })
    }
}
