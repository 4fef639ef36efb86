//! Fuzzes the parser that `ATTACHE_PARSER` names. `scripts/prove fuzz` runs each in turn.
//!
//! The parsers' source files are included one by one, because the whole server is slow to instrument.

#![no_main]
#![expect(dead_code, reason = "the included files hold more than their parsers")]

mod properties;

#[path = "../../src/outbound/address.rs"]
mod address;
#[path = "../../src/clock.rs"]
mod clock;
#[path = "../../src/http/digest.rs"]
mod digest;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/http/dav/if_syntax.rs"]
mod if_syntax;
#[path = "../../src/json.rs"]
mod json;
#[path = "../../src/files/store/key.rs"]
mod key;
#[path = "../../src/label.rs"]
mod label;
#[path = "../../src/http/dav/markup.rs"]
mod markup;
#[path = "../../src/page.rs"]
mod page;
#[path = "../../src/access/seal.rs"]
mod seal;
#[path = "../../src/http/tus_metadata.rs"]
mod tus_metadata;

#[path = "../../src/media"]
mod media {
    pub(crate) mod accept;
    pub(crate) mod detect;
    pub(crate) mod disposition;
    mod exif;
    pub(crate) mod name;
    mod refine;
    mod sample;
    mod spellings;
    mod text;
    pub(crate) mod traits;

    pub(crate) use self::name::FileName;
    pub(crate) use self::sample::Sample;
}

mod failpoint {
    pub(crate) fn clock_offset() -> std::time::Duration {
        std::time::Duration::ZERO
    }
}

static PROPERTY: std::sync::LazyLock<fn(&[u8])> = std::sync::LazyLock::new(|| {
    properties::of(&std::env::var("ATTACHE_PARSER").expect("ATTACHE_PARSER names a directory of seeds/"))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| PROPERTY(input));
