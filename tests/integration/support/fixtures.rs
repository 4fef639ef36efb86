//! Small files that carry what their formats are recognised by.

use std::io::Write;

pub const PDF: &[u8] =
    b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\ntrailer\n<< /Root 1 0 R >>\n%%EOF\n";
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde";
pub const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0\xff\xd9";
pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

pub fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in entries {
        let (mut entry, config) = archive.new_file(*name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// Its marker entry comes 300 KB in.
pub fn xlsx() -> Vec<u8> {
    zip(&[
        ("docProps/thumbnail.bin", &noise(300_000, 1)),
        ("[Content_Types].xml", b"<Types/>"),
        ("xl/workbook.xml", b"<workbook/>"),
    ])
}

/// An old Office container, with its program's class id in a directory in the middle of the file.
pub fn compound_file(class: [u8; 16]) -> Vec<u8> {
    let mut file = vec![0; 1 << 20];
    file[..8].copy_from_slice(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    file[26] = 3;
    file[48..52].copy_from_slice(&999_u32.to_le_bytes());
    file[512_080..512_096].copy_from_slice(&class);
    file
}

pub fn iso_media(brand: &str) -> Vec<u8> {
    [b"\0\0\0\x18ftyp", brand.as_bytes(), b"\0\0\0\0mif1", brand.as_bytes()].concat()
}

/// Red at the top left, green at the top right, and blue below.
pub fn quadrants(width: u32, height: u32) -> image::DynamicImage {
    let colour = |x, y| {
        if y >= height / 2 {
            [0, 0, 255]
        } else if x < width / 2 {
            [255, 0, 0]
        } else {
            [0, 255, 0]
        }
    };
    image::RgbImage::from_fn(width, height, |x, y| image::Rgb(colour(x, y))).into()
}

pub fn encoded(image: &image::DynamicImage, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn picture(width: u32, height: u32, format: image::ImageFormat) -> Vec<u8> {
    encoded(&quadrants(width, height), format)
}
