//! The headers that come with a file's bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA256, SHA512};

use crate::media::FileName;
use crate::media::disposition::{self, Disposition};

pub(super) fn disposition(input: &[u8]) {
    let read = Disposition::parse(input);
    assert_eq!(read.map_err(|error| error.code.status()).err(), str::from_utf8(input).err().map(|_| 422));
    let Ok(name) = str::from_utf8(input) else { return };

    let written = disposition::header(name, false);
    assert!(written.bytes().all(|byte| matches!(byte, b' '..=b'~')), "{written:?} is not one ASCII line");
    assert_eq!(Disposition::parse(written.as_bytes()).unwrap().file_name.as_deref(), Some(name));

    // Browsers leave `%` as it is, so a name that holds `%22` cannot be told from one with a quote.
    if FileName::typed(name).is_ok() && !name.contains("%22") {
        for quote in ["%22", "\\\""] {
            let sent = name.replace('"', quote);
            let header = format!("form-data; name=\"{sent}\"; filename=\"{sent}\"");
            let read = Disposition::parse(header.as_bytes()).unwrap();
            assert_eq!((read.name.as_deref(), read.file_name.as_deref()), (Some(name), Some(name)));
        }
    }
}

pub(super) fn digest(input: &[u8]) {
    let header = String::from_utf8_lossy(input);
    match crate::digest::parse(&header) {
        Ok(digests) => {
            let is_known = |member: &&str| {
                ["sha-256=", "sha-512="]
                    .iter()
                    .any(|name| member.trim().to_ascii_lowercase().starts_with(name))
            };
            assert_eq!(digests.len(), header.split(',').filter(is_known).count(), "one goes unchecked");
            assert!((1..=8).contains(&digests.len()));
            assert!(digests.iter().all(|(_, promised)| header.contains(&STANDARD.encode(promised))));
        }
        Err(error) => assert_eq!(error.code.status(), 400),
    }
    for (name, algorithm) in [("sha-256", &SHA256), ("SHA-512", &SHA512)] {
        let sum = ring::digest::digest(algorithm, input);
        let digests =
            crate::digest::parse(&format!("md5=:AA==:, {name}=:{}:", STANDARD.encode(sum))).unwrap();
        let [(context, promised)] = &digests[..] else { panic!("one digest was sent") };
        assert_eq!((context.algorithm(), &promised[..]), (algorithm, sum.as_ref()));
    }
}

pub(super) fn tus_metadata(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match crate::tus_metadata::file_name(&text) {
        Ok(name) => assert!(FileName::typed(name.as_str()).is_ok()),
        Err(error) => assert!(matches!(error.code.status(), 400 | 422)),
    }
    // An empty value is no name, which is allowed.
    if !text.is_empty() {
        let header = format!("filetype dGV4dA==,name b3RoZXI=, filename {},flag", STANDARD.encode(&*text));
        let read = crate::tus_metadata::file_name(&header).map(String::from);
        assert_eq!(read.ok(), FileName::uploaded(&text).map(String::from).ok());
    }
}
