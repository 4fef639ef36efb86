//! What is asked of a thumbnail.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

const MAX_SIDE: u32 = 2048;
const DEFAULT_SIDE: u32 = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fit {
    /// All of the image, inside the box.
    #[default]
    Contain,
    /// The box's shape, cut from the image's middle.
    Cover,
}

/// With neither side given, 256 by 256. An image is never enlarged.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
#[schema(as = ThumbnailShape)]
pub(crate) struct Shape {
    /// From 1 to 2048.
    width: Option<u32>,
    /// From 1 to 2048.
    height: Option<u32>,
    #[serde(default)]
    #[param(inline)]
    #[schema(inline)]
    fit: Fit,
    /// Of a PDF, from 1.
    page: Option<u32>,
}

impl Shape {
    /// For JSON, where a misspelt key is refused. In a query, other parameters stand beside these.
    pub fn strictly<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Strict {
            width: Option<u32>,
            height: Option<u32>,
            fit: Option<Fit>,
            page: Option<u32>,
        }
        Strict::deserialize(deserializer).map(|Strict { width, height, fit, page }| Self {
            page,
            width,
            height,
            fit: fit.unwrap_or_default(),
        })
    }

    /// The same shape in one spelling, as a query.
    pub fn query(self) -> Result<String> {
        let (width, height, fit) = self.resolve()?;
        let page = if self.page() == 1 { String::new() } else { format!("&page={}", self.page()) };
        Ok(format!(
            "width={width}&height={height}&fit={}{page}",
            if fit == Fit::Cover { "cover" } else { "contain" }
        ))
    }

    pub fn is_small(self) -> bool {
        self.resolve().is_ok_and(|(width, height, _)| width.max(height) <= DEFAULT_SIDE)
    }

    /// It changes when thumbnails come out differently, so that neither we nor a browser keep the old ones.
    pub fn cache_key(self) -> Result<String> {
        self.query().map(|query| query + "&v=2")
    }

    pub fn page(self) -> u32 {
        self.page.unwrap_or(1)
    }

    pub fn resolve(self) -> Result<(u32, u32, Fit)> {
        if self.page() == 0 {
            return Err(Code::InvalidValue.because("`page` counts from 1.").at("page"));
        }
        let open = |other: Option<u32>| {
            other.map_or(DEFAULT_SIDE, |side| if self.fit == Fit::Cover { side } else { MAX_SIDE })
        };
        let (width, height) =
            (self.width.unwrap_or(open(self.height)), self.height.unwrap_or(open(self.width)));
        if [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Ok((width, height, self.fit));
        }
        Err(Code::InvalidValue.because(format!("`width` and `height` are from 1 to {MAX_SIDE}.")))
    }
}

pub(crate) fn media_type(thumbnail: &[u8]) -> &'static str {
    if thumbnail.starts_with(b"\x89PNG") { "image/png" } else { "image/jpeg" }
}
