//! Media types: detecting them, and the lists that accept them.

use std::io::{Read, Seek, SeekFrom};

use crate::media::Sample;
use crate::media::accept::Accept;
use crate::media::detect::detect;

/// As the server does it: from the head, then again with each block that was asked for.
fn detect_streamed(file: &[u8], name: &str, chunk_size: usize) -> (String, Sample) {
    let mut sample = Sample::default();
    file.chunks(chunk_size).for_each(|chunk| sample.observe(chunk));
    for _ in 0..=8 {
        let media_type = detect(&mut sample, name).0;
        let Some(range) = sample.wanted() else { return (media_type, sample) };
        sample.add(range.start, file[range.start as usize..range.end as usize].to_vec());
    }
    panic!("detection keeps asking for blocks");
}

/// The input is a name, a line break and the content. `<gap>` in it stands for more zeros than a head holds.
pub(super) fn detection(input: &[u8]) {
    let Some(line_end) = input.iter().position(|byte| *byte == b'\n') else { return };
    let (name, content) = (String::from_utf8_lossy(&input[..line_end]), &input[line_end + 1..]);
    let file = match content.windows(5).position(|window| window == b"<gap>") {
        Some(gap) => [&content[..gap], &vec![0; 300_000], &content[gap + 5..]].concat(),
        None => content.to_vec(),
    };
    let (media_type, mut sample) = detect_streamed(&file, &name, usize::MAX);
    assert_eq!(detect_streamed(&file, &name, 1 + content.len() / 3).0, media_type, "chunks changed it");

    let accept = Accept::parse(std::slice::from_ref(&media_type));
    assert!(accept.is_ok_and(|accept| takes(&accept, &media_type)), "no list can name {media_type}");
    let is_media = |kind: &str| ["image/", "audio/", "video/"].iter().any(|family| kind.starts_with(family));
    if is_media(&media_type) {
        assert_eq!(detect_streamed(&file, "", usize::MAX).0, media_type, "the name made it media");
    }
    for start in [0, file.len() / 2, file.len().saturating_sub(16)] {
        let mut read = [0; 16];
        if let Ok(count) = sample.seek(SeekFrom::Start(start as u64)).and_then(|_| sample.read(&mut read)) {
            assert_eq!(read[..count], file[start..start + count]);
        }
    }
}

fn takes(accept: &Accept, media_type: &str) -> bool {
    accept.check(("", 1), media_type, &Default::default()).is_ok()
}

pub(super) fn accept(input: &[u8]) {
    let text = String::from_utf8_lossy(input).into_owned();
    let accept = match Accept::parse(std::slice::from_ref(&text)) {
        Ok(accept) => accept,
        Err(error) => return assert_eq!(error.code.status(), 422),
    };
    let patterns = accept.clone().into_patterns();
    assert!(!patterns.is_empty(), "a list that names something would accept everything");
    assert_eq!(takes(&accept, "nothing/known"), patterns.iter().any(|pattern| pattern == "*/*"));
    assert!(patterns.iter().all(|pattern| takes(&accept, &pattern.replace('*', "any"))));
    // A client reads a list back and sends it again.
    assert_eq!(Accept::parse(&patterns).unwrap().into_patterns(), patterns);
    assert_eq!(Accept::parse(&[text.to_ascii_uppercase()]).unwrap().into_patterns(), patterns);
}
